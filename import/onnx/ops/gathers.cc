// The operators that look elements up, besides Gather.

#include "import/onnx/operator_table.h"
#include "import/onnx/ops/indexing.h"

namespace opserve::onnx {
namespace {

Values LowerGatherElements(Lowering& g, const Node& node) {
  const Value& data = node.input(0);
  ExpectRank("indices", node.input(1), data.rank(), data.rank());
  return {GatherRows(g, data, RowsAlong(g, data, node.input(1), node.Int("axis", 0)))};
}

Values LowerGatherNd(Lowering& g, const Node& node) {
  const Value& data = node.input(0);
  const int64_t batch_axes = node.Int("batch_dims", 0);
  if (batch_axes < 0 || batch_axes >= data.rank()) {
    Refuse("batch_dims is ", batch_axes, ", but data ", ToString(data.shape()), " has rank ",
           data.rank());
  }
  return {GatherRows(g, data, RowsAt(g, data, node.input(1), static_cast<int>(batch_axes)))};
}

Values LowerReverseSequence(Lowering& g, const Node& node) {
  const int64_t time_axis = node.Int("time_axis", 0), batch_axis = node.Int("batch_axis", 1);
  if (std::min(time_axis, batch_axis) != 0 || std::max(time_axis, batch_axis) != 1) {
    Refuse("one of time_axis and batch_axis must be 0, and the other 1");
  }
  const Value& x = node.input(0);
  ExpectRank("input", x, 2, kMaxRank);
  ExpectIndices("sequence_lens", node.input(1));
  ExpectShape("sequence_lens", node.input(1), {x.length(batch_axis)});
  if (x.elements() == 0) return {x};
  const Value lengths = Unsqueezed(g.Cast(node.input(1), DType::kS64), time_axis);
  const Value times = Unsqueezed(g.Iota(x.length(time_axis)), batch_axis);
  const Value mirrored = g.Map(Fn::kSub, {g.Map(Fn::kSub, {lengths, times}), 1.0});
  Value sources = g.Map(Fn::kWhere, {g.Map(Fn::kLess, {times, lengths}), mirrored, times});
  // A length that is too great gives an index out of range. So must a negative one.
  sources = g.Map(Fn::kWhere, {g.Map(Fn::kLess, {lengths, 0.0}),
                               g.Full(DType::kS64, {}, x.length(time_axis)), sources});
  return {GatherRows(g, x, RowsAlong(g, x, sources, time_axis))};
}

Values LowerOneHot(Lowering& g, const Node& node) {
  const double depth = node.FloatOf(1);
  if (!(depth >= 1 && depth < 0x1p62)) Refuse("depth is ", depth, "; it must be at least 1");
  const auto classes = static_cast<int64_t>(depth);
  const Value& values = node.input(2);
  ExpectShape("values", values, {2});
  const int axis = Unsqueezed(node.input(0), 0).Axis(node.Int("axis", -1));
  Value indices = Unsqueezed(g.Cast(node.input(0), DType::kS64), axis);
  if (node.opset() >= 11) {
    const Value from_end = g.Map(Fn::kAdd, {indices, g.Full(DType::kS64, {}, classes)});
    indices = g.Map(Fn::kWhere, {g.Map(Fn::kLess, {indices, 0.0}), from_end, indices});
  }
  Shape along(indices.rank(), 1);
  along[axis] = classes;
  const Value hot = g.Map(Fn::kEqual, {indices, g.Reshape(g.Iota(classes), along)});
  return {g.Map(Fn::kWhere, {hot, Sliced(values, 0, 1, 1), Sliced(values, 0, 0, 1)})};
}

}  // namespace

void AddGathersOperators(OperatorTable& table) {
  table["GatherElements"] = {LowerGatherElements, {"axis"}};
  table["GatherND"] = {LowerGatherNd, {"batch_dims"}};
  table["ReverseSequence"] = {LowerReverseSequence, {"batch_axis", "time_axis"}};
  table["OneHot"] = {LowerOneHot, {"axis"}};
}

}  // namespace opserve::onnx
