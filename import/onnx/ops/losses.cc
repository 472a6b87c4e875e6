// The losses of classifiers, which models use to score a given answer.
#include "import/onnx/operator_table.h"
#include "import/onnx/ops/indexing.h"
#include "import/onnx/ops/reductions.h"
#include "import/onnx/ops/softmax.h"

namespace opserve::onnx {
namespace {

Value NegativeLikelihood(Lowering& g, const Node& node, const Value& logs) {
  ExpectFloat("input", logs);
  ExpectRank("input", logs, 2, kMaxRank);
  Shape shape = logs.shape();
  shape.erase(shape.begin() + 1);
  Value classes = node.input(1);
  ExpectShape("target", classes, shape);

  Value ignored = g.Full(DType::kBool, {}, int64_t{0});
  if (node.has("ignore_index")) {
    ignored = g.Map(Fn::kEqual, {classes, g.Full(DType::kS64, {}, node.Int("ignore_index"))});
    classes = g.Map(Fn::kWhere, {ignored, 0.0, classes});
  }
  if (node.has_input(2)) ExpectShape("weight", node.input(2), {logs.length(1)});
  const Value weights = g.Map(Fn::kWhere, {ignored, 0.0,
                                           node.has_input(2) ? Gather(g, node.input(2), classes, 0)
                                                             : g.Full(logs.dtype, shape, 1.0)});
  const Value picked =
      Squeezed(GatherRows(g, logs, RowsAlong(g, logs, Unsqueezed(classes, 1), 1)), 1);
  Value losses =
      g.Map(Fn::kWhere, {ignored, 0.0, g.Map(Fn::kMul, {g.Map(Fn::kNeg, {picked}), weights})});

  const size_t reduction = node.Choice("reduction", {"mean", "sum", "none"});
  if (reduction == 2) return losses;
  const auto total = [&](const Value& x) {
    return Reduce(g, Aggregate::kSum, x, AxesFrom(x, 0), false);
  };
  return reduction == 1 ? total(losses) : g.Map(Fn::kDiv, {total(losses), total(weights)});
}

Values LowerLikelihoodLoss(Lowering& g, const Node& node) {
  return {NegativeLikelihood(g, node, node.input(0))};
}

Values LowerCrossEntropyLoss(Lowering& g, const Node& node) {
  const Value logs = LogSoftmax(g, node.input(0), 1);
  return {NegativeLikelihood(g, node, logs), logs};
}

}  // namespace

void AddLossesOperators(OperatorTable& table) {
  table["NegativeLogLikelihoodLoss"] = {LowerLikelihoodLoss, {"ignore_index", "reduction"}};
  table["SoftmaxCrossEntropyLoss"] = {LowerCrossEntropyLoss, {"ignore_index", "reduction"}};
}

}  // namespace opserve::onnx
