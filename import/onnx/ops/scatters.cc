// The operators that write updates into a copy of their data.

#include "import/onnx/operator_table.h"
#include "import/onnx/ops/indexing.h"

namespace opserve::onnx {
namespace {

ScatterMode ScatterModeOf(const Node& node) {
  using enum ScatterMode;
  return std::array{kReplace, kAdd, kMul, kMin,
                    kMax}[node.Choice("reduction", {"none", "add", "mul", "min", "max"})];
}

Values LowerScatterElements(Lowering& g, const Node& node) {
  const Value& data = node.input(0);
  ExpectRank("indices", node.input(1), data.rank(), data.rank());
  const Rows rows = RowsAlong(g, data, node.input(1), node.Int("axis", 0));
  return {ScatterRows(g, data, rows, node.input(2), ScatterModeOf(node))};
}

Values LowerScatterNd(Lowering& g, const Node& node) {
  const Value& data = node.input(0);
  const Rows rows = RowsAt(g, data, node.input(1), 0);
  return {ScatterRows(g, data, rows, node.input(2), ScatterModeOf(node))};
}

Values LowerTensorScatter(Lowering& g, const Node& node) {
  const bool circular = node.Choice("mode", {"linear", "circular"}) == 1;
  const Value& cache = node.input(0);
  const Value& update = node.input(1);
  const int axis = cache.Axis(node.Int("axis", -2));
  if (axis == 0) Refuse("axis names the batch axis");
  Shape shape = cache.shape();
  shape[axis] = std::min(update.length(axis), cache.length(axis));
  ExpectShape("update", update, shape);
  Value starts = node.has_input(2) ? node.input(2) : g.Full(DType::kS64, {shape[0]}, int64_t{0});
  ExpectIndices("write_indices", starts);
  ExpectShape("write_indices", starts, {shape[0]});
  if (update.elements() == 0) return {cache};

  starts = g.Cast(starts, DType::kS64);
  while (starts.rank() <= axis) starts = Unsqueezed(starts, -1);
  const Value length = g.Full(DType::kS64, {}, cache.length(axis));
  // An index below 0 would count from the end, so it becomes one that is out of range.
  starts = circular
               ? g.Map(Fn::kMod, {starts, length})
               : g.Map(Fn::kWhere, {g.Map(Fn::kLess, {starts, 0.0}), length, starts});
  Value targets = g.Map(Fn::kAdd, {starts, g.Iota(shape[axis])});
  if (circular) targets = g.Map(Fn::kMod, {targets, length});
  shape.resize(axis + 1);
  const Rows rows = RowsAlong(g, cache, Broadcast(targets, shape), axis);
  return {ScatterRows(g, cache, rows, update, ScatterMode::kReplace, /*distinct=*/true)};
}

}  // namespace

void AddScattersOperators(OperatorTable& table) {
  table["Scatter"] = {LowerScatterElements, {"axis"}};
  table["ScatterElements"] = {LowerScatterElements, {"axis", "reduction"}};
  table["ScatterND"] = {LowerScatterNd, {"reduction"}};
  table["TensorScatter"] = {LowerTensorScatter, {"axis", "mode"}};
}

}  // namespace opserve::onnx
