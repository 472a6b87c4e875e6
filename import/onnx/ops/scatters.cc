// The operators that write updates into a copy of their data.

#include "import/onnx/operator_table.h"
#include "import/onnx/ops/indexing.h"

namespace opserve::onnx {
namespace {

// Of each element and the updates that fall on it. Integers round down.
Value ScatteredMean(Lowering& g, const Value& data, const Rows& rows, const Value& updates) {
  ExpectType("updates", updates, data.dtype);
  const DType wide = IsFloat(data.dtype)         ? RealType(data)
                     : data.dtype == DType::kU64 ? data.dtype
                                                 : DType::kS64;
  const auto sum = [&](const Value& x, const Value& more) {
    return ScatterRows(g, x, rows, more, ScatterMode::kAdd);
  };
  Value total = sum(g.Cast(data, wide), g.Cast(updates, wide));
  const Value count =
      sum(g.Full(wide, data.shape(), int64_t{1}), g.Full(wide, updates.shape(), int64_t{1}));
  if (!IsFloat(wide)) total = g.Map(Fn::kSub, {total, g.Map(Fn::kMod, {total, count})});
  return g.Map(Fn::kDiv, {total, count}, data.dtype);
}

Value Scattered(Lowering& g, const Node& node, const Rows& rows) {
  using enum ScatterMode;
  constexpr std::array kModes{kReplace, kAdd, kMul, kMin, kMax};
  const size_t mode = node.Choice("reduction", {"none", "add", "mul", "min", "max", "mean"});
  if (mode == kModes.size()) return ScatteredMean(g, node.input(0), rows, node.input(2));
  return ScatterRows(g, node.input(0), rows, node.input(2), kModes[mode]);
}

Values LowerScatterElements(Lowering& g, const Node& node) {
  const Value& data = node.input(0);
  ExpectRank("indices", node.input(1), data.rank(), data.rank());
  const Rows rows = RowsAlong(g, data, node.input(1), node.Int("axis", 0));
  return {Scattered(g, node, rows)};
}

Values LowerScatterNd(Lowering& g, const Node& node) {
  const Value& data = node.input(0);
  const Rows rows = RowsAt(g, data, node.input(1), 0);
  return {Scattered(g, node, rows)};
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
  starts = circular ? g.Map(Fn::kMod, {starts, length})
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
