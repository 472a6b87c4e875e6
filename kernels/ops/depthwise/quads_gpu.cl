// The arithmetic of a quantized depthwise_conv on a GPU that multiplies and adds four bytes in one
// instruction. The bytes under up to four neighbouring taps make a word, a quad.
//
// The stored bytes are multiplied as they are. With zero points xz and wz, and since ~x is a
// constant less x, sum((x - xz) * (w - wz)) is f(x) - f(xz) for f(x) = sum(x * w + ~x * wz).

#include "kernels/convolution/lanes.cl"
#include "kernels/ops/depthwise/window.cl"

#define QUADS ((TAPS + 3) / 4)  // In a row of the window.
#define TAPS_IN(quad) MIN(TAPS - 4 * (quad), 4)
#define EACH_BYTE 0x01010101u

// Four of the eight bytes of a and b, one for each hexadecimal digit of `which`.
INLINE uint pick(uint a, uint b, const uint which) {
  uint picked = 0;
#if NVIDIA
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(a), "r"(b), "r"(which));
#else
  UNROLL for (int i = 0; i < 4; ++i) {
    picked |= ((uint)(upsample(b, a) >> 8 * (which >> 4 * i & 7)) & 255) << 8 * i;
  }
#endif
  return picked;
}

// sum, plus the products of four bytes of x and four of the weights. With dp4a, a 3x3 output takes
// 17 instructions instead of 40.
INLINE int add_products(int sum, uint x, uint w) {
#if NVIDIA
#define PTX_u8 ".u32"
#define PTX_s8 ".s32"
  asm("dp4a" PASTE(PTX_, X) PASTE(PTX_, W) " %0, %1, %2, %0;" : "+r"(sum) : "r"(x), "r"(w));
  return sum;
#else
  const int4 products = convert_int4(AS(STORED(X), 4, x)) * convert_int4(AS(STORED(W), 4, w));
  return sum + products.x + products.y + products.z + products.w;
#endif
}

// Byte `lane` of `count` words, `step` apart, as a quad. A lone byte stays where it is.
INLINE uint gather(const uint* words, const int step, const int count, const int lane) {
  if (count == 1) return words[0];
  const uint pairs = lane < 2 ? 0x5140 : 0x7362, pair = lane % 2 ? 0x32 : 0x10;
  const uint low = pick(words[0], words[step], pairs);
  if (count == 3) return pick(low, words[2 * step], (4 + lane) << 8 | pair);
  return pick(low, pick(words[2 * step], words[3 * step], pairs), (pair + 0x44) << 8 | pair);
}

// The bytes of such a quad that count.
INLINE uint used_bytes(const int count, const int lane) {
  return count == 1 ? 255u << 8 * lane : UINT_MAX >> 8 * (4 - count);
}

// A sum stays under 2^22, so it is kept in the low bits of the float ROUNDER. The low byte of the
// bias goes in with it, which lets a float hold the rest exactly.
INLINE int first_sum(Filters1 filter, int at_zero) {
  return as_int(ROUNDER) + (filter.bias & 255) - at_zero;
}
INLINE float last_offset(Filters1 filter) { return (float)(filter.bias & ~255) - ROUNDER; }
