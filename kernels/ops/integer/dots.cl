// Sums of products of small integers, by the device's own instructions where it has them. All ways
// give the same sums. The includer defines LANES.

#include "kernels/common/base.cl"

typedef VEC(int, LANES) intv;
typedef VEC(short, LANES) shortv;

#if CPU && X86_DOTS && defined(__clang__) && defined(__AVX2__)

// PoCL takes newer CPUs for older ones, so the host says which have VNNI.
#ifdef __AVX512BW__
#define VNNI AVX512_VNNI
#define ACCUMULATE(instruction, sum, a, b) \
  __asm__(instruction " %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
typedef short words_t __attribute__((ext_vector_type(32)));
#define PAIR_PRODUCTS(a, b) \
  __builtin_ia32_pmaddwd512(__builtin_astype(a, words_t), __builtin_astype(b, words_t))
#define ON_WORDS(v, expression)                     \
  ({                                                \
    const words_t w = __builtin_astype(v, words_t); \
    __builtin_astype(expression, intv);             \
  })
#else
#define VNNI AVX_VNNI
#define ACCUMULATE(instruction, sum, a, b)                                           \
  do {                                                                               \
    int8 lo = sum.lo, hi = sum.hi;                                                   \
    __asm__("%{vex%} " instruction " %2, %1, %0" : "+x"(lo) : "x"(a.lo), "x"(b.lo)); \
    __asm__("%{vex%} " instruction " %2, %1, %0" : "+x"(hi) : "x"(a.hi), "x"(b.hi)); \
    sum = (intv)(lo, hi);                                                            \
  } while (0)
#define HALF_PRODUCTS(a, b) as_int8(__builtin_ia32_pmaddwd256(as_short16(a), as_short16(b)))
#define PAIR_PRODUCTS(a, b) (intv)(HALF_PRODUCTS((a).lo, (b).lo), HALF_PRODUCTS((a).hi, (b).hi))
#define ON_HALF(v, expression)       \
  ({                                 \
    const short16 w = as_short16(v); \
    as_int8(expression);             \
  })
#define ON_WORDS(v, expression) (intv)(ON_HALF((v).lo, expression), ON_HALF((v).hi, expression))
#endif

INLINE intv add_byte_products(intv sum, intv a, intv b) {
#if VNNI
  ACCUMULATE("vpdpbusd", sum, a, b);
  return sum;
#else
  // The instruction that multiplies bytes saturates, so the even and the odd ones go as words.
  const intv a_even = a & 0x00ff00ff, a_odd = a >> 8 & 0x00ff00ff;
  const intv b_even = ON_WORDS(b << 8, w >> (short)8), b_odd = ON_WORDS(b, w >> (short)8);
  return sum + (intv)PAIR_PRODUCTS(a_even, b_even) + (intv)PAIR_PRODUCTS(a_odd, b_odd);
#endif
}

INLINE intv as_factors(shortv w) { return convert_int16(as_ushort16(w)); }

INLINE intv add_products(intv sum, intv x, intv factors) {
#if VNNI
  ACCUMULATE("vpdpwssd", sum, x, factors);
  return sum;
#else
  return sum + (intv)PAIR_PRODUCTS(x, factors);
#endif
}

#else

#if !CPU && NVIDIA >= 7
#define WORD_PRODUCTS(sum, a, b) asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b))
#elif !CPU && KHR_DOTS && defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
#define WORD_PRODUCTS(sum, a, b) sum += dot_4x8packed_us_int(as_uint(a), as_uint(b))
#endif

// In each lane: the sum, plus the products of the four u8 of a and the four s8 of b.
INLINE intv add_byte_products(intv sum, intv a, intv b) {
#ifdef WORD_PRODUCTS
  int sums[LANES], as[LANES], bs[LANES];
  STORE(LANES, sum, sums);
  STORE(LANES, a, as);
  STORE(LANES, b, bs);
  UNROLL for (int i = 0; i < LANES; ++i) WORD_PRODUCTS(sums[i], as[i], bs[i]);
  return LOAD(LANES, sums);
#else
  UNROLL for (int i = 0; i < 32; i += 8) sum += (a >> i & 255) * (b << (24 - i) >> 24);
  return sum;
#endif
}

// Weights in the form that add_products takes.
INLINE intv as_factors(shortv w) { return CONVERT(int, LANES, w); }

// Each lane of x fits 16 bits.
INLINE intv add_products(intv sum, intv x, intv factors) { return sum + x * factors; }

#endif
