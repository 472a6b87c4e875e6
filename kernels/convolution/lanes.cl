// On a GPU: moves n neighbouring elements, aligned to their whole size, in as few accesses as can
// be. n must be a constant. Narrow elements travel as words, and are unpacked in registers.

#include "kernels/common/addresses.cl"
#include "kernels/convolution/arithmetic.cl"

#define MAX_LANES 8
#define PER_WORD (4 / MIN(BYTES(X), 4))

typedef UNSIGNED_OF(X) bits_t;

#define IN_WORDS(n) (BYTES(X) < 8 && (n)*BYTES(X) >= 4)

// Reads n elements of the size of x, or if not `valid` touches no memory and gives `fill`.
INLINE void read_words(uint* words, global const void* from, const int n, bool valid, bits_t fill) {
  const int count = n / PER_WORD;
  const uint filled = (uint)fill * (UINT_MAX / (uint)(bits_t)ULONG_MAX);
  if (count == 1) words[0] = valid ? LOAD_ALIGNED(uint, 1, from) : filled;
  if (count == 2) vstore2(valid ? LOAD_ALIGNED(uint, 2, from) : (uint2)filled, 0, words);
  if (count == 4) vstore4(valid ? LOAD_ALIGNED(uint, 4, from) : (uint4)filled, 0, words);
  if (count == 8) vstore8(valid ? LOAD_ALIGNED(uint, 8, from) : (uint8)filled, 0, words);
}

INLINE void read_lanes(bits_t* lanes, global const void* from, const int n, bool valid,
                       bits_t fill) {
  uint words[8];
  if (IN_WORDS(n)) read_words(words, from, n, valid, fill);
  UNROLL for (int i = 0; i < MAX_LANES; ++i) {
    if (i < n && IN_WORDS(n)) lanes[i] = words[i / PER_WORD] >> i % PER_WORD * 8 * BYTES(X);
    if (i < n && !IN_WORDS(n)) lanes[i] = valid ? ((global const bits_t*)from)[i] : fill;
  }
}

// Reads n values of x. Where not `valid`, they are zero.
INLINE void read_x(sum_t* values, global const x_t* from, const int n, bool valid,
                   const ConvolutionParams* c) {
  const bits_t fill = QUANTIZED ? c->x_zero_point : 0;
#if NVIDIA && QUANTIZED && !INTEGER_SUMS
  // One instruction puts a byte into the low bits of ROUNDER.
  if (IN_WORDS(n)) {
    const int flip = KIND(X) == SIGNED ? 128 : 0;
    uint words[8];
    read_words(words, from, n, valid, fill);
    UNROLL for (int i = 0; i < MAX_LANES; ++i) {
      if (i >= n) continue;
      uint bits = words[i / 4] ^ flip * 0x01010101u;
      asm("prmt.b32 %0, %0, %1, %2;" : "+r"(bits) : "r"(as_uint(ROUNDER)), "r"(0x7650 + i % 4));
      values[i] = as_float(bits) - as_float(as_int(ROUNDER) + flip + (int)c->x_zero_point);
    }
    return;
  }
#elif NVIDIA && BYTES(X) == 2
  // Through a whole register, which needs no masking.
  if (n == 1) {
    uint word = 0;
    asm("{ .reg .pred p; setp.ne.b32 p, %2, 0; @p ld.global.nc.u16 %0, [%1]; }"
        : "+r"(word)
        : "l"((ulong)from), "r"((int)valid));
    values[0] = X_VALUE(1, (ushort)word, c);
    return;
  }
#endif
  bits_t lanes[MAX_LANES];
  read_lanes(lanes, from, n, valid, fill);
  UNROLL for (int i = 0; i < MAX_LANES; ++i) {
    if (i < n) values[i] = X_VALUE(1, AS(STORED(X), 1, lanes[i]), c);
  }
}

INLINE void write_y(const x_t* lanes, global x_t* to, const int n) {
  if (!IN_WORDS(n)) {
    UNROLL for (int i = 0; i < MAX_LANES; ++i) {
      if (i < n) to[i] = lanes[i];
    }
    return;
  }
  const int count = n / PER_WORD;
  uint words[8] = {0};
  UNROLL for (int i = 0; i < MAX_LANES; ++i) {
    if (i < n)
      words[i / PER_WORD] |= (uint)AS(UNSIGNED_OF(X), 1, lanes[i]) << i % PER_WORD * 8 * BYTES(X);
  }
  if (count == 1) STORE_ALIGNED(uint, 1, words[0], to);
  if (count == 2) STORE_ALIGNED(uint, 2, (uint2)(words[0], words[1]), to);
  if (count == 4) STORE_ALIGNED(uint, 4, (uint4)(words[0], words[1], words[2], words[3]), to);
  if (count == 8) STORE_ALIGNED(uint, 8, vload8(0, words), to);
}
