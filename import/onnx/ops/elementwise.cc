// Arithmetic, comparisons, logic and casts.
#include <cmath>

#include "import/onnx/operator_table.h"
#include "kernels/ops/views/views.h"

namespace opserve::onnx {
namespace {

void ExpectOperand(Fn function, const Value& x) {
  if (function >= Fn::kBitNot && function < Fn::kFloor && !IsInteger(x.dtype)) {
    Refuse("its input is ", Name(x.dtype), "; it must hold integers");
  }
}

Operator Unary(Fn function) {
  return {[function](Lowering& g, const Node& node) -> Values {
    ExpectOperand(function, node.input(0));
    return {g.Map(function, {node.input(0)})};
  }};
}

Value Combined(Lowering& g, Fn function, const Value& a, const Value& b) {
  ExpectOperand(function, a);
  ExpectType("the second input", b, a.dtype);
  return g.Map(function, {a, b});
}

Operator Binary(Fn function, bool swapped = false) {
  return {[=](Lowering& g, const Node& node) -> Values {
    return {Combined(g, function, node.input(swapped ? 1 : 0), node.input(swapped ? 0 : 1))};
  }};
}

Value CombinedAll(Lowering& g, Fn function, const Node& node) {
  Value y = node.input(0);
  for (size_t i = 1; i < node.input_count(); ++i) y = Combined(g, function, y, node.input(i));
  return y;
}

Operator Variadic(Fn function) {
  return {
      [=](Lowering& g, const Node& node) -> Values { return {CombinedAll(g, function, node)}; }};
}

Values LowerMean(Lowering& g, const Node& node) {
  const Value& first = node.input(0);
  Value sum = first;
  for (size_t i = 1; i < node.input_count(); ++i) {
    ExpectType("each input", node.input(i), first.dtype);
    sum = g.Map(Fn::kAdd, {sum, node.input(i)}, RealType(first));
  }
  return {g.Map(Fn::kDiv, {sum, static_cast<double>(node.input_count())}, first.dtype)};
}

// A driver's pow takes long to build and to run, and models mostly want a few plain exponents.
std::optional<Value> PlainPower(Lowering& g, const Value& x, double exponent) {
  if (exponent == 1) return x;
  if (exponent == 2) return g.Map(Fn::kMul, {x, x});
  if (exponent == 3) return g.Map(Fn::kMul, {g.Map(Fn::kMul, {x, x}), x});
  if (!IsFloat(x.dtype)) return std::nullopt;
  if (exponent == 0.5) return g.Map(Fn::kSqrt, {x});
  if (exponent == -0.5) return g.Map(Fn::kDiv, {1.0, g.Map(Fn::kSqrt, {x})});
  if (exponent == -1) return g.Map(Fn::kDiv, {1.0, x});
  return std::nullopt;
}

Values LowerPow(Lowering& g, const Node& node) {
  const Value& x = node.input(0);
  const Value& exponent = node.input(1);
  if (exponent.elements() == 1 && exponent.known()) {
    if (const std::optional<Value> y = PlainPower(g, x, node.FloatOf(1))) {
      return {Broadcast(*y, BroadcastShape(x.shape(), exponent.shape()))};
    }
  }
  // f32 would lose the last digits of a large integer.
  const bool mixed = !IsFloat(x.dtype) && IsFloat(exponent.dtype);
  return {g.Map(Fn::kPow, {x, mixed ? g.Cast(exponent, DType::kF64) : exponent}, x.dtype)};
}

Values LowerMod(Lowering& g, const Node& node) {
  return {
      Combined(g, node.Int("fmod", 0) != 0 ? Fn::kFmod : Fn::kMod, node.input(0), node.input(1))};
}

Values LowerBitShift(Lowering& g, const Node& node) {
  const bool left = node.Choice("direction", {"LEFT", "RIGHT"}) == 0;
  return {Combined(g, left ? Fn::kShiftLeft : Fn::kShiftRight, node.input(0), node.input(1))};
}

Values LowerReciprocal(Lowering& g, const Node& node) {
  return {g.Map(Fn::kDiv, {1.0, node.input(0)})};
}

// The quotient undoes the rounding of 1 + x: Goldberg, "What every computer scientist should know
// about floating-point arithmetic" (1991), theorem 4.
Values LowerLog1p(Lowering& g, const Node& node) {
  const Value& x = node.input(0);
  const Value sum = g.Map(Fn::kAdd, {x, 1.0}, RealType(x));
  const Value added = g.Map(Fn::kSub, {sum, 1.0});
  const Value log = g.Map(Fn::kLog, {sum});
  const Value corrected = g.Map(Fn::kMul, {log, g.Map(Fn::kDiv, {x, added})});
  const Value y = g.Map(Fn::kWhere, {g.Map(Fn::kEqual, {x, added}), log, corrected});
  const Value tiny = g.Map(Fn::kEqual, {added, 0.0});
  return {g.Map(Fn::kWhere, {tiny, x, y}, x.dtype)};
}

Values LowerIsInf(Lowering& g, const Node& node) {
  const auto equals = [&](const char* wanted, double infinity) {
    return g.Map(Fn::kEqual, {node.input(0), node.Int(wanted, 1) != 0 ? infinity : NAN});
  };
  ExpectFloat("X", node.input(0));
  return {
      g.Map(Fn::kOr, {equals("detect_negative", -INFINITY), equals("detect_positive", INFINITY)})};
}

Values LowerWhere(Lowering& g, const Node& node) {
  ExpectType("condition", node.input(0), DType::kBool);
  ExpectType("Y", node.input(2), node.input(1).dtype);
  return {g.Map(Fn::kWhere, {node.input(0), node.input(1), node.input(2)})};
}

Values LowerCast(Lowering& g, const Node& node) {
  return {g.Cast(node.input(0), node.type() == "Cast" ? node.Type("to") : node.input(1).dtype)};
}

Values LowerBitCast(Lowering& g, const Node& node) {
  const Value& x = node.input(0);
  const TensorSpec y{node.Type("to"), x.shape()};
  if (SizeOf(y.dtype) != SizeOf(x.dtype)) {
    Refuse(Name(x.dtype), " and ", Name(y.dtype), " differ in size");
  }
  return g.RunOnViews(MakeAssembleOp(y, {{x.view, View::Dense(y.shape)}}), {x});
}

}  // namespace

void AddElementwiseOperators(OperatorTable& table) {
  using enum Fn;
  const std::map<std::string, Fn> unary{
      {"Abs", kAbs},     {"Acos", kAcos},   {"Acosh", kAcosh}, {"Asin", kAsin},
      {"Asinh", kAsinh}, {"Atan", kAtan},   {"Atanh", kAtanh}, {"BitwiseNot", kBitNot},
      {"Ceil", kCeil},   {"Cos", kCos},     {"Cosh", kCosh},   {"Erf", kErf},
      {"Exp", kExp},     {"Expm1", kExpm1}, {"Floor", kFloor}, {"IsNaN", kIsNan},
      {"Log", kLog},     {"Neg", kNeg},     {"Not", kNot},     {"Round", kRound},
      {"Sign", kSign},   {"Sin", kSin},     {"Sinh", kSinh},   {"Sqrt", kSqrt},
      {"Tan", kTan}};
  for (const auto& [name, function] : unary) table[name] = Unary(function);
  const std::map<std::string, Fn> binary{{"Add", kAdd},           {"Sub", kSub},
                                         {"Mul", kMul},           {"Div", kDiv},
                                         {"And", kAnd},           {"Or", kOr},
                                         {"Xor", kXor},           {"Equal", kEqual},
                                         {"Less", kLess},         {"LessOrEqual", kLessOrEqual},
                                         {"BitwiseAnd", kBitAnd}, {"BitwiseOr", kBitOr},
                                         {"BitwiseXor", kBitXor}};
  for (const auto& [name, function] : binary) table[name] = Binary(function);
  table["Greater"] = Binary(kLess, /*swapped=*/true);
  table["GreaterOrEqual"] = Binary(kLessOrEqual, /*swapped=*/true);
  table["Sum"] = Variadic(kAdd);
  table["Min"] = Variadic(kMin);
  table["Max"] = Variadic(kMax);
  table["Mean"] = {LowerMean};
  table["Pow"] = {LowerPow};
  table["Mod"] = {LowerMod, {"fmod"}};
  table["BitShift"] = {LowerBitShift, {"direction"}};
  table["Reciprocal"] = {LowerReciprocal};
  table["Log1p"] = {LowerLog1p};
  table["IsInf"] = {LowerIsInf, {"detect_negative", "detect_positive"}};
  table["Where"] = {LowerWhere};
  // The last two attributes only concern floats of 8 bits.
  table["Cast"] = table["CastLike"] = {LowerCast, {"to", "round_mode", "saturate"}};
  table["BitCast"] = {LowerBitCast, {"to"}};
}

}  // namespace opserve::onnx
