// What each function of functions.h computes, on a block.

#include "kernels/ops/map/block.cl"
#include "kernels/ops/map/functions.h"
#if KIND(T) == SINGLE
#include "kernels/ops/map/activations.cl"
#endif

#define ON_LANES(name, value)                                                       \
  case name:                                                                        \
    FOR_VECTORS(v) {                                                                \
      const numbers a = first->lanes[v], b = second->lanes[v], c = third->lanes[v]; \
      y->lanes[v] = value;                                                          \
    }                                                                               \
    break;

// A driver's vector function may choose its method by all lanes, some of which are another job's.
#define ON_EACH(name, value)                                \
  case name:                                                \
    NO_UNROLL for (int i = 0; i < vectors * LANES; ++i) {   \
      const number a = first->each[i], b = second->each[i]; \
      y->each[i] = value;                                   \
    }                                                       \
    break;

#if IS_FLOAT(T)
#define WRAPPING(a, sign, b) (a sign b)
INLINE number remainder_of(number a, number b) { return fmod(a, b); }
#else
#define WRAPPING(a, sign, b) AS(STORED(T), LANES, AS(ulong, LANES, a) sign AS(ulong, LANES, b))
#define IS_MINUS_ONE(x) (KIND(T) == SIGNED && (x) == (number)-1)
INLINE number quotient_of(number a, number b) {
  return b == 0 ? 0 : IS_MINUS_ONE(b) ? 0 - (ulong)a : a / b;
}
INLINE number remainder_of(number a, number b) { return b == 0 || IS_MINUS_ONE(b) ? 0 : a % b; }
INLINE number power_of(number a, number b) {
  if (b < 0 && a != 1 && !IS_MINUS_ONE(a)) return 0;
  ulong result = 1, square = a;
  for (ulong rest = b; rest != 0; rest >>= 1, square *= square) result *= rest & 1 ? square : 1;
  return result;
}
#endif

INLINE number modulo_of(number a, number b) {
  const number rest = remainder_of(a, b);
#if IS_FLOAT(T)
  if (rest == 0) return copysign(rest, b);
#endif
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

// A NaN passes through the functions that choose.
INLINE numbers least_of(numbers a, numbers b) { return a < b || a != a ? a : b; }
INLINE numbers most_of(numbers a, numbers b) { return a > b || a != a ? a : b; }

INLINE void apply_function(uint function, const Block* first, const Block* second,
                           const Block* third, int vectors, Block* y) {
  const numbers zero = 0;
  // clang-format off
  switch (function) {
    ON_LANES(kIdentity, a)
    ON_LANES(kSign, a > 0 ? zero + 1 : a < 0 ? zero - 1 : a)
    ON_LANES(kRelu, a < 0 ? zero : a)
    ON_LANES(kNot, TRUTH(a == 0))
    ON_LANES(kAdd, WRAPPING(a, +, b))
    ON_LANES(kSub, WRAPPING(a, -, b))
    ON_LANES(kMul, WRAPPING(a, *, b))
    ON_LANES(kMin, least_of(a, b))
    ON_LANES(kMax, most_of(a, b))
    ON_LANES(kEqual, TRUTH(a == b))
    ON_LANES(kLess, TRUTH(a < b))
    ON_LANES(kLessOrEqual, TRUTH(a <= b))
    ON_LANES(kAnd, TRUTH(a != 0 && b != 0))
    ON_LANES(kOr, TRUTH(a != 0 || b != 0))
    ON_LANES(kXor, TRUTH((a != 0) != (b != 0)))
    ON_LANES(kWhere, a != 0 ? b : c)
    ON_LANES(kClip, least_of(most_of(a, b), c))
#if IS_FLOAT(T)
    ON_LANES(kNeg, -a)
    ON_LANES(kAbs, fabs(a))
    ON_LANES(kDiv, a / b)
    ON_LANES(kQuantize, rint(a / b) + c)
    ON_LANES(kDequantize, (a - b) * c)
    ON_LANES(kFloor, floor(a))
    ON_LANES(kCeil, ceil(a))
    ON_LANES(kRound, rint(a))
    ON_LANES(kIsNan, TRUTH(a != a))
    ON_LANES(kSqrt, sqrt(a))
#else
    ON_LANES(kNeg, WRAPPING(zero, -, a))
    ON_LANES(kAbs, a < 0 ? WRAPPING(zero, -, a) : a)
    ON_LANES(kBitNot, ~a)
    ON_LANES(kBitAnd, a & b)
    ON_LANES(kBitOr, a | b)
    ON_LANES(kBitXor, a ^ b)
    ON_EACH(kShiftLeft, (ulong)b < 64 ? (ulong)a << b : 0)
    ON_EACH(kShiftRight, (ulong)b < 64 ? a >> b : a >> 32 >> 32)
    ON_EACH(kDiv, quotient_of(a, b))
    ON_EACH(kPow, power_of(a, b))
#endif
#if RARE || !IS_FLOAT(T)
    ON_EACH(kMod, modulo_of(a, b))
    ON_EACH(kFmod, remainder_of(a, b))
#endif
#if KIND(T) == SINGLE
    ON_LANES(kExp, exp_lanes(a))
    ON_LANES(kExpm1, expm1_lanes(a))
    ON_LANES(kErf, erf_lanes(a))
    ON_LANES(kTanh, tanh_lanes(a))
    ON_LANES(kSigmoid, sigmoid_lanes(a))
    ON_LANES(kSilu, silu_lanes(a))
    ON_LANES(kHardSwish, hard_swish_lanes(a))
    ON_LANES(kGelu, gelu_lanes(a))
    ON_LANES(kGeluTanh, gelu_tanh_lanes(a))
#elif KIND(T) == DOUBLE && RARE
    ON_EACH(kExp, exp(a))
    ON_EACH(kExpm1, expm1(a))
    ON_EACH(kErf, erf(a))
    ON_EACH(kTanh, tanh(a))
    ON_EACH(kSigmoid, 1 / (1 + exp(-a)))
    ON_EACH(kSilu, a / (1 + exp(-a)))
    ON_EACH(kHardSwish, a * clamp(a / 6 + 0.5, 0.0, 1.0))
    ON_EACH(kGelu, a * erfc(-a * M_SQRT1_2) / 2)
    ON_EACH(kGeluTanh, a * (1 + tanh(M_2_SQRTPI * M_SQRT1_2 * (a + 0.044715 * a * a * a))) / 2)
#endif
#if IS_FLOAT(T) && RARE
    ON_EACH(kPow, pow(a, b))
    ON_EACH(kLog, log(a))
    ON_EACH(kSoftplus, (a > 0 ? a : 0) + log1p(exp(-fabs(a))))
    ON_EACH(kSin, sin(a))
    ON_EACH(kCos, cos(a))
    ON_EACH(kTan, tan(a))
    ON_EACH(kAsin, asin(a))
    ON_EACH(kAcos, acos(a))
    ON_EACH(kAtan, atan(a))
    ON_EACH(kSinh, sinh(a))
    ON_EACH(kCosh, cosh(a))
    ON_EACH(kAsinh, asinh(a))
    ON_EACH(kAcosh, acosh(a))
    ON_EACH(kAtanh, atanh(a))
#endif
  }
  // clang-format on
}
