// Transcendental functions of f32, from additions and multiplications alone. A driver's own are
// often one call for each lane. The includer defines LANES, the width of `floatv`.
//
// exp is within 2 units in the last place, tanh within 4, and erf within 4e-7 of the true value.

#include "kernels/common/floats.cl"

typedef VEC(float, LANES) floatv;
typedef VEC(int, LANES) intv;

#define MAD(a, b, c) ADD_PRODUCT(f32, (floatv)(a), (floatv)(b), (floatv)(c))

INLINE floatv abs_lanes(floatv x) { return AS(float, LANES, AS(int, LANES, x) & 0x7fffffff); }

// `magnitude`, which is not negative, with the sign of x.
INLINE floatv signed_like(floatv magnitude, floatv x) {
  return AS(float, LANES, AS(int, LANES, magnitude) | (AS(int, LANES, x) & INT_MIN));
}

// A NaN passes.
INLINE floatv clip_lanes(floatv x, floatv least, floatv most) {
  x = x < least ? least : x;
  return x > most ? most : x;
}

// exp(r) - 1, for r within ln(2) / 2 of zero, by Taylor's series. Its terms are paired, so that
// fewer steps wait for each other.
INLINE floatv expm1_near_zero(floatv r) {
  const floatv square = r * r;
  floatv sum = MAD(MAD(r, 1.0f / 5040, 1.0f / 720), square, MAD(r, 1.0f / 120, 1.0f / 24));
  sum = MAD(sum, square, MAD(r, 1.0f / 6, 0.5f));
  return MAD(sum, square, r);
}

INLINE floatv exp_lanes(floatv x) {
  x = clip_lanes(x, -105.0f, 89.0f);
  const floatv shifted = x * M_LOG2E_F + ROUNDER, whole = shifted - ROUNDER;
  // ln 2 in two parts, of which the first has so few bits that its multiples are exact.
  const floatv rest = MAD(whole, 2.12194440e-4f, MAD(whole, -0.693359375f, x));
  // Two factors reach infinity and the subnormal numbers, which one exponent cannot.
  const intv n = (AS(int, LANES, shifted) & 0x3ff) - 0x400 * (AS(int, LANES, shifted) >> 9 & 1);
  const intv low = n >> 1;
  return (expm1_near_zero(rest) + 1) * AS(float, LANES, (low + 127) << 23) *
         AS(float, LANES, (n - low + 127) << 23);
}

#if NVIDIA && !CPU
// Its instructions take any number, and give 0 for a subnormal result.
#define DEFINE_APPROXIMATE(name, instruction)                      \
  INLINE floatv name(floatv x) {                                   \
    float lanes[LANES];                                            \
    STORE(LANES, x, lanes);                                        \
    UNROLL for (int i = 0; i < LANES; ++i) {                       \
      asm(instruction ".approx.ftz.f32 %0, %0;" : "+f"(lanes[i])); \
    }                                                              \
    return LOAD(LANES, lanes);                                     \
  }
DEFINE_APPROXIMATE(reciprocal, "rcp")
DEFINE_APPROXIMATE(power_of_two, "ex2")

INLINE floatv divided(floatv x, floatv by) { return x * reciprocal(by); }
INLINE floatv moderate_exp(floatv x) { return power_of_two(x * M_LOG2E_F); }
#define WITHIN(x, least, most) (x)
#define UNLESS(tiny, y) (y)
#else
INLINE floatv reciprocal(floatv x) { return 1 / x; }
INLINE floatv divided(floatv x, floatv by) { return x / by; }

// For x from -87 to 89, where one power of two is enough. From 88.4 on it gives infinity. Its
// polynomial is a minimax fit, and its relative error is under 2e-7.
INLINE floatv moderate_exp(floatv x) {
  const floatv shifted = MAD(x, M_LOG2E_F, ROUNDER + 127), whole = shifted - (ROUNDER + 127);
  const floatv rest = MAD(whole, 2.12194440e-4f, MAD(whole, -0.693359375f, x));
  floatv sum = MAD(rest, 0.00829029828f, 0.0418979749f);
  sum = MAD(sum, rest, 0.166676372f);
  sum = MAD(sum, rest, 0.499991506f);
  sum = MAD(sum, rest, 0.999999702f);
  return MAD(sum, rest, 1.0f) * AS(float, LANES, AS(uint, LANES, shifted) << 23);
}

// The first keeps it in that range. The second gives 0 for terms that would be subnormal, which is
// slow on many CPUs.
#define WITHIN(x, least, most) clip_lanes(x, least, most)
#define UNLESS(tiny, y) ((tiny) ? (floatv)0 : (y))
#endif

INLINE floatv expm1_lanes(floatv x) {
  return abs_lanes(x) < 0.34f ? expm1_near_zero(x) : exp_lanes(x) - 1;
}

// Infinite from -88.4 down, so that few quotients are subnormal and the rest are 0.
INLINE floatv one_over_sigmoid(floatv x) { return 1 + moderate_exp(-WITHIN(x, -89.0f, 87.0f)); }

INLINE floatv sigmoid_lanes(floatv x) { return reciprocal(one_over_sigmoid(x)); }

INLINE floatv tanh_lanes(floatv x) {
  const floatv e = expm1_lanes(clip_lanes(2 * abs_lanes(x), 0.0f, 40.0f));
  return signed_like(e / (e + 2), x);
}

// 1 - erf(x) for x >= 0: formula 7.1.26 of Abramowitz and Stegun.
INLINE floatv erfc_lanes(floatv x) {
  const floatv t = reciprocal(MAD(x, 0.3275911f, 1.0f));
  floatv sum = MAD(t, 1.061405429f, -1.453152027f);
  sum = MAD(sum, t, 1.421413741f);
  sum = MAD(sum, t, -0.284496736f);
  sum = MAD(sum, t, 0.254829592f);
  return UNLESS(x > 8.9f, sum * t * moderate_exp(WITHIN(-x * x, -80.0f, 0.0f)));
}

// Near zero the series keeps the relative error small too.
INLINE floatv erf_lanes(floatv x) {
  const floatv square = x * x;
  floatv sum = MAD(square, -1.0f / 1320, 1.0f / 216);
  sum = MAD(sum, square, -1.0f / 42);
  sum = MAD(sum, square, 1.0f / 10);
  sum = MAD(sum, square, -1.0f / 3);
  sum = MAD(sum, square, 1.0f);
  return square < 0.25f ? sum * x * M_2_SQRTPI_F : signed_like(1 - erfc_lanes(abs_lanes(x)), x);
}

INLINE floatv gelu_lanes(floatv x) {
  const floatv tail = 0.5f * erfc_lanes(abs_lanes(x) * M_SQRT1_2_F);
  return x * (x < 0 ? tail : 1 - tail);
}

// (1 + tanh(u)) / 2 is sigmoid(2u).
INLINE floatv gelu_tanh_lanes(floatv x) {
  return divided(x, one_over_sigmoid(x * MAD(x * x, 0.0713548163f, 1.59576912f)));
}

INLINE floatv silu_lanes(floatv x) { return divided(x, one_over_sigmoid(x)); }

INLINE floatv hard_swish_lanes(floatv x) {
  return x * clip_lanes(MAD(x, 1.0f / 6, 0.5f), 0.0f, 1.0f);
}
