// Vectors of the numbers that elements of the type X stand for, and their loads and stores.

#include "kernels/common/addresses.cl"
#include "kernels/sweep/params.h"

#if CPU
#define LANES SWEEP_CPU_LANES
#define LANE_NUMBERS ((maskv)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#elif defined(GPU_VECTORS)
#define LANES SWEEP_GPU_LANES
#define LANE_NUMBERS ((maskv)(0, 1, 2, 3))
#else
#define LANES 1
#define LANE_NUMBERS 0
#endif

#if BYTES(X) >= 4
#define NUMBER STORED(X)
#define MASK SIGNED_OF(X)
#elif IS_FLOAT(X)
#define NUMBER float
#define MASK int
#else
#define NUMBER int
#define MASK int
#endif

typedef STORED(X) x_t;
typedef NUMBER number_t;
typedef VEC(NUMBER, LANES) numberv;
typedef VEC(MASK, LANES) maskv;  // What a comparison of numbers gives.
typedef VEC(long, LANES) longv;

// Which lanes are among the first `count`, which is not negative.
INLINE maskv first_lanes(index_t count) { return LANE_NUMBERS < (MASK)MIN(count, LANES); }

// A load takes any neighbours that the buffer has, which is faster than taking only the lanes that
// matter. The buffer ends at `end`, and lanes outside it are 0. A store writes `count` lanes.
#if CPU
#define DEFINE_ACCESS(name, type)                                                                \
  static __attribute__((noinline)) void copy_##name##_at_edge(                                   \
      type* lanes, global const type* from, index_t at, index_t end) {                           \
    NO_UNROLL for (int i = 0; i < LANES; ++i) lanes[i] = inside(at + i, end) ? from[at + i] : 0; \
  }                                                                                              \
  INLINE VEC(type, LANES) load_##name(global const type* from, index_t at, index_t end) {        \
    if (at >= 0 && at + LANES <= end) return LOAD(LANES, from + at);                             \
    type lanes[LANES];                                                                           \
    copy_##name##_at_edge(lanes, from, at, end);                                                 \
    return LOAD(LANES, lanes);                                                                   \
  }                                                                                              \
  INLINE void store_##name(VEC(type, LANES) v, global type* to, index_t count) {                 \
    if (count >= LANES) {                                                                        \
      STORE(LANES, v, to);                                                                       \
      return;                                                                                    \
    }                                                                                            \
    type lanes[LANES];                                                                           \
    STORE(LANES, v, lanes);                                                                      \
    NO_UNROLL for (int i = 0; i < count; ++i) to[i] = lanes[i];                                  \
  }
#elif LANES > 1
#define DEFINE_ACCESS(name, type)                                                         \
  INLINE VEC(type, 4) load_##name(global const type* from, index_t at, index_t end) {     \
    if (at % 4 == 0 && inside(at + 3, end)) return LOAD_ALIGNED(type, 4, from + at);      \
    type lanes[4];                                                                        \
    UNROLL for (int i = 0; i < 4; ++i) lanes[i] = inside(at + i, end) ? from[at + i] : 0; \
    return vload4(0, lanes);                                                              \
  }                                                                                       \
  INLINE void store_##name(VEC(type, 4) v, global type* to, index_t count) {              \
    if (count >= 4 && (size_t)to % sizeof(v) == 0) {                                      \
      STORE_ALIGNED(type, 4, v, to);                                                      \
      return;                                                                             \
    }                                                                                     \
    to[0] = v.x;                                                                          \
    if (count > 1) to[1] = v.y;                                                           \
    if (count > 2) to[2] = v.z;                                                           \
    if (count > 3) to[3] = v.w;                                                           \
  }
#else
#define DEFINE_ACCESS(name, type)                                             \
  INLINE type load_##name(global const type* from, index_t at, index_t end) { \
    return inside(at, end) ? from[at] : 0;                                    \
  }                                                                           \
  INLINE void store_##name(type v, global type* to, index_t count) { *to = v; }
#endif

DEFINE_ACCESS(bits, STORED(X))
DEFINE_ACCESS(numbers, NUMBER)
DEFINE_ACCESS(longs, long)

#if IS_FLOAT(X)
#define TO_NUMBERS(n, bits) DECODE(X, n, bits)
#define TO_BITS(v) ENCODE(X, LANES, v)
#define LOWEST_NUMBER (-INFINITY)
#else
#define TO_NUMBERS(n, bits) CONVERT(NUMBER, n, bits)
#define TO_BITS(v) CONVERT(STORED(X), LANES, v)
#define LOWEST_NUMBER LEAST(X)
#endif

#if LANES == SWEEP_GPU_LANES && IS_FLOAT(X) && BYTES(X) <= 4
#define LOAD_ALIGNED_X(from) READ_FLOATS(LANES, from, true)
#else
#define LOAD_ALIGNED_X(from) TO_NUMBERS(LANES, LOAD_ALIGNED(STORED(X), LANES, from))
#endif

INLINE numberv load_x(global const x_t* x, index_t at, index_t end) {
  if (LANES == SWEEP_GPU_LANES && at % 4 == 0 && inside(at + 3, end)) return LOAD_ALIGNED_X(x + at);
  return TO_NUMBERS(LANES, load_bits(x, at, end));
}

INLINE void store_x(numberv v, global x_t* to, index_t count) { store_bits(TO_BITS(v), to, count); }

// Whether `a` takes the place of `b` as a maximum. A NaN is above all numbers.
INLINE maskv above(numberv a, numberv b) { return !(a <= b) & (b == b); }

#if IS_FLOAT(X)
INLINE numberv magnitude(numberv v) { return v < 0 ? -v : v; }
#endif
