// Between the stored bits of a float type and the numbers that kernels compute with.
// DECODE(X, 4, bits) is a float4 (a double4 for f64), and ENCODE(X, 4, v) rounds to nearest even.

#include "kernels/common/types.cl"

#define DECODE(t, n, bits) PASTE(PASTE(decode_, t), PASTE(_, n))(bits)
#define ENCODE(t, n, v) PASTE(PASTE(encode_, t), PASTE(_, n))(v)

// A term of a sum of products. Every device with doubles has a fast fma for those.
#define ADD_PRODUCT(t, a, b, sum) \
  (FAST_FMA || KIND(t) == DOUBLE ? fma(a, b, sum) : (a) * (b) + (sum))

// Core OpenCL converts halves only on the way to or from memory, which may be private.
#define DEFINE_HALF(n)                                       \
  INLINE VEC(float, n) decode_f16_##n(VEC(ushort, n) bits) { \
    return VEC(vload_half, n)(0, (const half*)&bits);        \
  }                                                          \
  INLINE VEC(ushort, n) encode_f16_##n(VEC(float, n) v) {    \
    VEC(ushort, n) bits;                                     \
    PASTE(VEC(vstore_half, n), _rte)(v, 0, (half*)&bits);    \
    return bits;                                             \
  }

#if NVIDIA
INLINE float decode_f16_1(ushort bits) {
  float v;
  asm("cvt.f32.f16 %0, %1;" : "=f"(v) : "h"(bits));
  return v;
}
INLINE ushort encode_f16_1(float v) {
  ushort bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(v));
  return bits;
}
#define DEFINE_HALF_PAIRS(n, h)                                          \
  INLINE float##n decode_f16_##n(ushort##n bits) {                       \
    return (float##n)(decode_f16_##h(bits.lo), decode_f16_##h(bits.hi)); \
  }                                                                      \
  INLINE ushort##n encode_f16_##n(float##n v) {                          \
    return (ushort##n)(encode_f16_##h(v.lo), encode_f16_##h(v.hi));      \
  }
#if NVIDIA >= 8
INLINE float2 decode_f16_2(ushort2 bits) {
  float2 v;
  asm("{.reg .b16 x, y; mov.b32 {x, y}, %2; cvt.f32.f16 %0, x; cvt.f32.f16 %1, y;}"
      : "=f"(v.x), "=f"(v.y)
      : "r"(as_uint(bits)));
  return v;
}
INLINE ushort2 encode_f16_2(float2 v) {
  uint bits;
  asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(bits) : "f"(v.x), "f"(v.y));
  return as_ushort2(bits);
}
#else
DEFINE_HALF_PAIRS(2, 1)
#endif
DEFINE_HALF_PAIRS(4, 2)
DEFINE_HALF_PAIRS(8, 4)
DEFINE_HALF_PAIRS(16, 8)
#else
DEFINE_HALF(2)
DEFINE_HALF(4)
DEFINE_HALF(8)
DEFINE_HALF(16)
#if CPU
// PoCL's scalar conversions give other NaNs than its vectors, and a batch decides which one runs.
INLINE float decode_f16_1(ushort bits) { return decode_f16_8((ushort8)bits).s0; }
INLINE ushort encode_f16_1(float v) { return encode_f16_8((float8)v).s0; }
#else
DEFINE_HALF(1)
#endif
#endif

// A bfloat is the upper half of a float. Rounding must not carry a NaN into infinity.
#define DEFINE_OTHERS(n)                                                   \
  INLINE VEC(float, n) decode_bf16_##n(VEC(ushort, n) bits) {              \
    return AS(float, n, CONVERT(uint, n, bits) << 16);                     \
  }                                                                        \
  INLINE VEC(ushort, n) encode_bf16_##n(VEC(float, n) v) {                 \
    const VEC(uint, n) bits = AS(uint, n, v);                              \
    const VEC(uint, n) rounded = bits + 0x7fff + (bits >> 16 & 1);         \
    return CONVERT(ushort, n, (v != v ? bits | 0x400000 : rounded) >> 16); \
  }                                                                        \
  INLINE VEC(float, n) decode_f32_##n(VEC(float, n) v) { return v; }       \
  INLINE VEC(float, n) encode_f32_##n(VEC(float, n) v) { return v; }

DEFINE_OTHERS(1)
DEFINE_OTHERS(2)
DEFINE_OTHERS(4)
DEFINE_OTHERS(8)
DEFINE_OTHERS(16)

#define decode_f64_1(v) (v)
#define decode_f64_2(v) (v)
#define decode_f64_4(v) (v)
#define decode_f64_8(v) (v)
#define decode_f64_16(v) (v)
#define encode_f64_1(v) (v)
#define encode_f64_2(v) (v)
#define encode_f64_4(v) (v)
#define encode_f64_8(v) (v)
#define encode_f64_16(v) (v)

// Adding 1.5 * 2^23 to a float below 2^22 rounds it to the nearest even integer, and leaves that
// integer in the low bits. It is faster than a conversion on GPUs and on PoCL alike.
#define ROUNDER 12582912.0f
#define ROUND_SMALL(n, v) (AS(int, n, (v) + ROUNDER) - as_int(ROUNDER))

// The reverse, for integers of up to 16 bits.
#if CPU || NVIDIA >= 9
#define SMALL_TO_FLOAT(n, v) CONVERT(float, n, v)
#else
#define SMALL_TO_FLOAT(n, v) (AS(float, n, (v) + as_int(ROUNDER)) - ROUNDER)
#endif
