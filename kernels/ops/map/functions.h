// The scalar functions of a map. This file is compiled both as C++ and as OpenCL C.
#pragma once

// ROW(name, operands). Truth is 1 or 0, and an integer divided by 0 gives 0.
// clang-format off
#define FOR_EACH_FUNCTION(ROW)                                                                    \
  ROW(Identity, 1) ROW(Neg, 1) ROW(Abs, 1) ROW(Sign, 1) ROW(Relu, 1) ROW(Not, 1)                  \
  ROW(Add, 2) ROW(Sub, 2) ROW(Mul, 2) ROW(Div, 2) ROW(Pow, 2) ROW(Min, 2) ROW(Max, 2)             \
  ROW(Mod, 2) /* With the sign of b. */                                                           \
  ROW(Fmod, 2) /* With the sign of a. */                                                          \
  ROW(Equal, 2) ROW(Less, 2) ROW(LessOrEqual, 2) ROW(And, 2) ROW(Or, 2) ROW(Xor, 2)               \
  ROW(Where, 3) /* a ? b : c */                                                                   \
  ROW(Clip, 3) /* min(max(a, b), c) */                                                            \
  /* Of integers only. */                                                                         \
  ROW(BitNot, 1) ROW(BitAnd, 2) ROW(BitOr, 2) ROW(BitXor, 2) ROW(ShiftLeft, 2) ROW(ShiftRight, 2) \
  /* Computed in floats, whatever the operands. */                                                \
  ROW(Floor, 1) ROW(Ceil, 1) ROW(Round, 1) ROW(IsNan, 1)                                          \
  ROW(Quantize, 3) /* round(a / b) + c */                                                         \
  ROW(Dequantize, 3) /* (a - b) * c */                                                            \
  ROW(Sqrt, 1) ROW(Exp, 1) ROW(Expm1, 1)                                                          \
  ROW(Log, 1) ROW(Erf, 1) ROW(Tanh, 1) ROW(Sigmoid, 1) ROW(Softplus, 1)                           \
  ROW(Silu, 1) ROW(HardSwish, 1) ROW(Gelu, 1) ROW(GeluTanh, 1)                                    \
  ROW(Sin, 1) ROW(Cos, 1) ROW(Tan, 1) ROW(Asin, 1) ROW(Acos, 1) ROW(Atan, 1)                      \
  ROW(Sinh, 1) ROW(Cosh, 1) ROW(Asinh, 1) ROW(Acosh, 1) ROW(Atanh, 1)

// Those that a chain can have.
#define FOR_EACH_LINK(DO)                                                                         \
  DO(kMul) DO(kAdd) DO(kSub) DO(kDiv) DO(kRelu) DO(kMin) DO(kMax) DO(kClip) DO(kSigmoid)          \
  DO(kSilu) DO(kHardSwish) DO(kIdentity)
// clang-format on

#ifdef __OPENCL_VERSION__
#define FUNCTION_NAME(name, operands) k##name,
enum { FOR_EACH_FUNCTION(FUNCTION_NAME) };
#else
namespace opserve {
#define FUNCTION_NAME(name, operands) k##name,
enum class Fn { FOR_EACH_FUNCTION(FUNCTION_NAME) };
}  // namespace opserve
#endif
