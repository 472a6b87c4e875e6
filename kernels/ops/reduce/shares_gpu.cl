// On a GPU: the sum of one item's share of the terms, which it adds in order.

#include "kernels/common/shifted.cl"
#include "kernels/ops/reduce/ending.cl"

// Every `stride`th element from `first` up to `end`.
typedef struct {
  index_t first, end, stride;
} Share;

// An aligned vector that no one reads again, so that the cache may keep what is. This saves a
// reduction 0.5 us for each launch. It does not suit convert, which it slows by 3%.
INLINE uint4 load_once(global const x_t* from) {
#if NVIDIA
  uint4 v;
  // Volatile, or the compiler may move it out of the test that guards it.
  asm volatile("ld.global.cs.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
               : "l"((ulong)from));
  return v;
#else
  return LOAD_ALIGNED(uint, 4, from);
#endif
}

// Loads in flight for each item.
#define DEPTH 8

// Calls add(load(i)) for each i of the share `s`. A short share jumps over half of the additions.
#define FOR_SHARE(loaded_t, load, add)                                           \
  loaded_t loaded[DEPTH];                                                        \
  index_t i = s.first;                                                           \
  NO_UNROLL for (; (s.end - i - 1) / DEPTH >= s.stride; i += DEPTH * s.stride) { \
    UNROLL for (int d = 0; d < DEPTH; ++d) loaded[d] = load(i + d * s.stride);   \
    UNROLL for (int d = 0; d < DEPTH; ++d) add(loaded[d]);                       \
  }                                                                              \
  bool valid[DEPTH];                                                             \
  UNROLL for (int d = 0; d < DEPTH; ++d) {                                       \
    const uindex_t at = (uindex_t)i + d * (uindex_t)s.stride;                    \
    valid[d] = (d == 0 || valid[MAX(d - 1, 0)]) && at < (uindex_t)s.end;         \
    if (valid[d]) loaded[d] = load(at);                                          \
  }                                                                              \
  UNROLL for (int d = 0; d < DEPTH / 2; ++d) {                                   \
    if (valid[d]) add(loaded[d]);                                                \
  }                                                                              \
  if (valid[DEPTH / 2]) {                                                        \
    UNROLL for (int d = DEPTH / 2; d < DEPTH; ++d) {                             \
      if (valid[d]) add(loaded[d]);                                              \
    }                                                                            \
  }
#define LOAD_ONE(i) in[i]
#define LOAD_WORDS(i) (aligned ? load_once(in + (i)) : load_shifted(in, i))

// The rounding errors of all passes add up, so the later ones keep DEPTH short chains.
INLINE sum_t sum_sums(global const sum_t* in, Share s, const ReduceEnding* e) {
  sum_t sums[DEPTH];
  UNROLL for (int d = 0; d < DEPTH; ++d) sums[d] = ZERO;
#define ADD_SUM(value) sums[d] = ADD(sums[d], value)
  FOR_SHARE(sum_t, LOAD_ONE, ADD_SUM);
  UNROLL for (int d = DEPTH - 1; d > 0; --d) sums[(d - 1) / 2] = ADD(sums[(d - 1) / 2], sums[d]);
  return sums[0];
}

INLINE lane_t sum_elements(global const x_t* in, Share s, const ReduceEnding* e) {
  lane_t sum = ZERO;
#define ADD_TERM(x) sum = ADD(sum, TERMS(1, x, e))
  FOR_SHARE(x_t, LOAD_ONE, ADD_TERM);
  return sum;
}

// Each index of the share stands for N elements.
INLINE lanes_t sum_vectors(global const x_t* in, const bool aligned, Share s,
                           const ReduceEnding* e) {
#if N == 1
  return sum_elements(in, s, e);
#elif N == 16 && !SQUARE
  // Bytes add up two at a time, in the halves of a word, which hold the 256 terms of any item. The
  // odd ones are not masked: the even byte between them is taken out at the end.
  const uint flip = KIND(X) == SIGNED ? 128 : 0;
  uint4 even = 0, shifted = 0;
  int count = 0;
#define ADD_BYTES(words)                                                                          \
  even += (words ^ flip * 0x01010101u) & 0xff00ffu, shifted += (words ^ flip * 0x01010101u) >> 8, \
      ++count
  FOR_SHARE(uint4, LOAD_WORDS, ADD_BYTES);
  const uint4 odd = shifted - (even >> 16 << 8);
  lanes_t sums;
  sums.s048c = as_int4(even & 0xffff);
  sums.s159d = as_int4(odd & 0xffff);
  sums.s26ae = as_int4(even >> 16);
  sums.s37bf = as_int4(odd >> 16);
  return sums - count * ((int)flip + (int)e->x_zero_point);
#else
  lanes_t sums = ZERO;
#define ADD_TERMS(words) sums += TERMS(N, AS(STORED(X), N, words), e)
  FOR_SHARE(uint4, LOAD_WORDS, ADD_TERMS);
  return sums;
#endif
}
