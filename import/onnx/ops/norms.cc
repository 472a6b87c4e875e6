// The norms with a scale and a bias for each channel, and those across channels.
#include "import/onnx/ops/norms.h"

#include "import/onnx/operator_table.h"
#include "import/onnx/ops/reductions.h"
#include "kernels/ops/row_norm/local_response.h"

namespace opserve::onnx {
namespace {

Value OverDeviation(Lowering& g, const Term& scale, const Value& variance, float epsilon) {
  const Value sum = g.Map(Fn::kAdd, {variance, double{epsilon}}, RealType(variance));
  return g.Map(Fn::kDiv, {scale, g.Map(Fn::kSqrt, {sum})});
}

// All broadcast to x.
Value Rescaled(Lowering& g, const Value& x, const Value& mean, const Value& factor,
               const Term& bias) {
  const Value centered = g.Map(Fn::kSub, {x, Broadcast(mean, x.shape())}, RealType(x));
  const Value scaled = g.Map(Fn::kMul, {centered, Broadcast(factor, x.shape())}, RealType(x));
  return g.Map(Fn::kAdd, {scaled, bias}, x.dtype);
}

// The mean and the variance.
std::vector<Value> MomentsOf(Lowering& g, const Value& x, const Shape& axes) {
  ExpectFloat("X", x);
  if (x.elements() > 0) return Fold(g, FoldKind::kMomentsAboutMean, x, axes);
  return {2, Reduce(g, Aggregate::kMean, x, axes, true)};
}

Values LowerTrainingBatchNorm(Lowering& g, const Node& node, float epsilon) {
  const Value& x = node.input(0);
  Shape axes = AxesFrom(x, 2);
  axes.push_back(0);
  const std::vector<Value> moments = MomentsOf(g, x, axes);
  const Value factor = OverDeviation(g, AlongAxis(node.input(1), x, 1), moments[1], epsilon);
  Values results{Rescaled(g, x, moments[0], factor, AlongAxis(node.input(2), x, 1))};
  const double momentum = node.Float("momentum", 0.9F);
  for (size_t i = 0; i < 2; ++i) {
    const Value now = g.Map(Fn::kMul, {g.Reshape(moments[i], {x.length(1)}), 1 - momentum});
    results.push_back(g.Map(Fn::kAdd, {now, g.Map(Fn::kMul, {node.input(3 + i), momentum})}));
  }
  return results;
}

Values LowerBatchNorm(Lowering& g, const Node& node) {
  const Value& x = node.input(0);
  ExpectFloat("X", x);
  ExpectRank("X", x, 2, kMaxRank);
  const Shape each(x.shape().begin() + 1,
                   node.Int("spatial", 1) != 0 ? x.shape().begin() + 2 : x.shape().end());
  for (size_t i = 1; i <= 4; ++i) ExpectShape(absl::StrCat("input ", i + 1), node.input(i), each);
  const float epsilon = node.Float("epsilon", 1e-5F);
  if (node.Int("training_mode", 0) != 0) return LowerTrainingBatchNorm(g, node, epsilon);
  const BatchNorm norm(g, node, 1, epsilon);
  if (!norm.mean.constant() || !norm.factor.constant()) return {norm.Apply(g, x, 1)};
  // With two operands and not three, more of its neighbours fit into the same launch.
  const Value shift = norm.Apply(g, g.Full(RealType(x), each, 0.0), 0);
  const Value scaled = g.Map(Fn::kMul, {x, AlongAxis(norm.factor, x, 1)}, RealType(x));
  return {g.Map(Fn::kAdd, {scaled, AlongAxis(shift, x, 1)}, x.dtype)};
}

// Of x [N, groups, channels of a group, ...]. The scale and the bias have one number for each
// channel, or for each group.
Value NormalizedGroups(Lowering& g, const Node& node, int64_t groups, bool per_channel) {
  const Value& x = node.input(0);
  Shape shape = x.shape();
  shape[1] /= groups;
  shape.insert(shape.begin() + 1, groups);
  const Value grouped = g.Reshape(x, shape);
  const auto parameter = [&](size_t input, const char* name) {
    ExpectShape(name, node.input(input), {per_channel ? x.length(1) : groups});
    return AlongAxis(g.Reshape(node.input(input), {groups, per_channel ? shape[2] : 1}), grouped,
                     1);
  };
  const std::vector<Value> moments = MomentsOf(g, grouped, AxesFrom(grouped, 2));
  const Value factor =
      OverDeviation(g, parameter(1, "scale"), moments[1], node.Float("epsilon", 1e-5F));
  return g.Reshape(Rescaled(g, grouped, moments[0], factor, parameter(2, "bias")), x.shape());
}

Values LowerInstanceNorm(Lowering& g, const Node& node) {
  ExpectRank("input", node.input(0), 2, kMaxRank);
  return {NormalizedGroups(g, node, std::max<int64_t>(node.input(0).length(1), 1), true)};
}

Values LowerGroupNorm(Lowering& g, const Node& node) {
  ExpectRank("X", node.input(0), 2, kMaxRank);
  const int64_t groups = node.Int("num_groups"), channels = node.input(0).length(1);
  if (groups < 1 || channels % groups != 0) {
    Refuse("num_groups is ", groups, "; it must divide the ", channels, " channels of X");
  }
  return {NormalizedGroups(g, node, groups, node.opset() >= 21)};
}

Values LowerMeanVarianceNorm(Lowering& g, const Node& node) {
  const Value& x = node.input(0);
  const std::vector<Value> moments =
      MomentsOf(g, x, node.has("axes") ? node.Ints("axes") : Shape{0, 2, 3});
  const Value deviation =
      g.Map(Fn::kAdd, {g.Map(Fn::kSqrt, {moments[1]}), double{node.Float("epsilon", 1e-9F)}});
  return {Rescaled(g, x, moments[0], g.Map(Fn::kDiv, {1.0, deviation}), 0.0)};
}

Values LowerLocalResponse(Lowering& g, const Node& node) {
  ExpectFloat("X", node.input(0));
  const int64_t size = node.Int("size");
  if (size < 1 || size > INT32_MAX) Refuse("size is ", size, "; it must be from 1 to ", INT32_MAX);
  const AsStored stored(node.input(0));
  const OpPtr op =
      MakeLocalResponse(stored.PlaceOf(node.input(0).Axis(1)), size, node.Float("bias", 1),
                        node.Float("alpha", 1e-4F), node.Float("beta", 0.75F));
  return {stored.Restored(g.Run(op, {stored.value})[0])};
}

}  // namespace

BatchNorm::BatchNorm(Lowering& g, const Node& node, size_t first, float epsilon)
    : mean(node.input(first + 2)),
      factor(OverDeviation(g, node.input(first), node.input(first + 3), epsilon)),
      bias(node.input(first + 1)) {}

Value BatchNorm::Apply(Lowering& g, const Value& x, int axis) const {
  return Rescaled(g, x, AlongAxis(mean, x, axis), AlongAxis(factor, x, axis),
                  AlongAxis(bias, x, axis));
}

void AddNormsOperators(OperatorTable& table) {
  table["BatchNormalization"] = {LowerBatchNorm,
                                 {"epsilon", "momentum", "spatial", "training_mode"}};
  table["InstanceNormalization"] = {LowerInstanceNorm, {"epsilon"}};
  table["GroupNormalization"] = {LowerGroupNorm, {"epsilon", "num_groups", "stash_type"}};
  table["MeanVarianceNormalization"] = {LowerMeanVarianceNorm, {"axes", "epsilon"}};
  table["LRN"] = {LowerLocalResponse, {"alpha", "beta", "bias", "size"}};
}

}  // namespace opserve::onnx
