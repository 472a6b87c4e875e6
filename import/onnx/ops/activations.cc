#include "import/onnx/ops/activations.h"

#include "import/onnx/operator_table.h"

namespace opserve::onnx {
namespace {

Value Times(Lowering& g, const Value& x, double factor) {
  return factor == 1 ? x : g.Map(Fn::kMul, {x, factor});
}

Value BelowZero(Lowering& g, const Value& x, const Value& instead) {
  return g.Map(Fn::kWhere, {g.Map(Fn::kLess, {x, 0.0}), instead, x});
}

NamedActivation Plain(Fn function) {
  return {[=](Lowering& g, const Value& x, double, double) { return g.Map(function, {x}); }};
}

Value Affine(Lowering& g, const Value& x, double alpha, double beta) {
  return g.Map(Fn::kAdd, {g.Map(Fn::kMul, {x, alpha}, RealType(x)), beta}, x.dtype);
}

Value HardSigmoid(Lowering& g, const Value& x, double alpha, double beta) {
  return g.Map(Fn::kClip, {Affine(g, x, alpha, beta), 0.0, 1.0});
}

Value ScaledTanh(Lowering& g, const Value& x, double alpha, double beta) {
  return Times(g, g.Map(Fn::kTanh, {Times(g, x, beta)}), alpha);
}

Value LeakyRelu(Lowering& g, const Value& x, double alpha, double /*unused*/) {
  return BelowZero(g, x, Times(g, x, alpha));
}

Value ThresholdedRelu(Lowering& g, const Value& x, double alpha, double /*unused*/) {
  return g.Map(Fn::kWhere, {g.Map(Fn::kLess, {alpha, x}), x, 0.0});
}

Value Selu(Lowering& g, const Value& x, double alpha, double gamma) {
  return Times(g, BelowZero(g, x, Times(g, g.Map(Fn::kExpm1, {x}), alpha)), gamma);
}

Value Elu(Lowering& g, const Value& x, double alpha, double /*unused*/) {
  return Selu(g, x, alpha, 1);
}

Value Celu(Lowering& g, const Value& x, double alpha, double /*unused*/) {
  return BelowZero(g, x, Times(g, g.Map(Fn::kExpm1, {g.Map(Fn::kDiv, {x, alpha})}), alpha));
}

Value Softsign(Lowering& g, const Value& x, double /*unused*/, double /*unused*/) {
  return g.Map(Fn::kDiv, {x, g.Map(Fn::kAdd, {g.Map(Fn::kAbs, {x}), 1.0})});
}

Value Mish(Lowering& g, const Value& x, double /*unused*/, double /*unused*/) {
  return g.Map(Fn::kMul, {g.Map(Fn::kTanh, {g.Map(Fn::kSoftplus, {x}, RealType(x))}), x});
}

Value Swish(Lowering& g, const Value& x, double alpha, double /*unused*/) {
  if (alpha == 1) return g.Map(Fn::kSilu, {x});
  return g.Map(Fn::kMul, {g.Map(Fn::kSigmoid, {g.Map(Fn::kMul, {x, alpha}, RealType(x))}), x});
}

Value Shrink(Lowering& g, const Value& x, double lambda, double bias) {
  const Value real = g.Cast(x, RealType(x));
  const Value above =
      g.Map(Fn::kWhere, {g.Map(Fn::kLess, {lambda, real}), g.Map(Fn::kSub, {real, bias}), 0.0});
  return g.Map(Fn::kWhere,
               {g.Map(Fn::kLess, {real, -lambda}), g.Map(Fn::kAdd, {real, bias}), above}, x.dtype);
}

Operator AsOperator(const NamedActivation& activation) {
  Operator op{[&activation](Lowering& g, const Node& node) -> Values {
    std::vector<double> given;
    given.reserve(2);
    for (const auto& [name, usual] : activation.parameters)
      given.push_back(node.Float(name, usual));
    given.resize(2);
    return {activation.apply(g, node.input(0), given[0], given[1])};
  }};
  for (const auto& [name, usual] : activation.parameters) op.attributes.push_back(name);
  return op;
}

Fn GeluOf(const Node& node) {
  return node.Choice("approximate", {"none", "tanh"}) == 0 ? Fn::kGelu : Fn::kGeluTanh;
}

Values LowerGelu(Lowering& g, const Node& node) { return {g.Map(GeluOf(node), {node.input(0)})}; }

Values LowerGatedUnit(Lowering& g, const Node& node) {
  const Value a = g.Cast(node.input(0), RealType(node.input(0)));
  ExpectShape("B", node.input(1), a.shape());
  const Value gate =
      node.type() == "GeGLU" ? g.Map(GeluOf(node), {a}) : Swish(g, a, node.Float("alpha", 1), 0);
  return {g.Map(Fn::kMul, {gate, node.input(1)})};
}

Values LowerPRelu(Lowering& g, const Node& node) {
  const Value& x = node.input(0);
  ExpectType("slope", node.input(1), x.dtype);
  return {BelowZero(g, x, g.Map(Fn::kMul, {x, Broadcast(node.input(1), x.shape())}))};
}

Values LowerClip(Lowering& g, const Node& node) {
  Value y = node.input(0);
  for (const auto& [input, name, function] :
       {std::tuple(1, "min", Fn::kMax), std::tuple(2, "max", Fn::kMin)}) {
    if (node.has(name)) y = g.Map(function, {y, double{node.Float(name)}});
    if (!node.has_input(input)) continue;
    ExpectType(name, node.input(input), y.dtype);
    y = g.Map(function, {y, g.Reshape(node.input(input), {})});
  }
  return {y};
}

}  // namespace

const std::map<std::string, NamedActivation>& NamedActivations() {
  static const std::map<std::string, NamedActivation> kActivations{
      {"Relu", Plain(Fn::kRelu)},
      {"Tanh", Plain(Fn::kTanh)},
      {"Sigmoid", Plain(Fn::kSigmoid)},
      {"Softplus", Plain(Fn::kSoftplus)},
      {"HardSwish", Plain(Fn::kHardSwish)},
      {"Softsign", {Softsign}},
      {"Mish", {Mish}},
      {"Affine", {Affine, {{"alpha", 1}, {"beta", 0}}}},
      {"ScaledTanh", {ScaledTanh, {{"alpha", 1}, {"beta", 1}}}},
      {"HardSigmoid", {HardSigmoid, {{"alpha", 0.2F}, {"beta", 0.5F}}}},
      {"LeakyRelu", {LeakyRelu, {{"alpha", 0.01F}}}},
      {"ThresholdedRelu", {ThresholdedRelu, {{"alpha", 1}}}},
      {"Elu", {Elu, {{"alpha", 1}}}},
      {"Celu", {Celu, {{"alpha", 1}}}},
      {"Selu", {Selu, {{"alpha", 1.67326319F}, {"gamma", 1.05070102F}}}},
      {"Swish", {Swish, {{"alpha", 1}}}},
      {"Shrink", {Shrink, {{"lambd", 0.5F}, {"bias", 0}}}},
  };
  return kActivations;
}

void AddActivationsOperators(OperatorTable& table) {
  for (const auto& [name, activation] : NamedActivations()) table[name] = AsOperator(activation);
  table["Gelu"] = {LowerGelu, {"approximate"}};
  table["GeGLU"] = {LowerGatedUnit, {"approximate"}};
  table["SwiGLU"] = {LowerGatedUnit, {"alpha"}};
  table["PRelu"] = {LowerPRelu};
  table["Clip"] = {LowerClip, {"min", "max"}};
}

}  // namespace opserve::onnx
