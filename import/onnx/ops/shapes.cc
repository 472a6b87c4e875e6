// The operators that read a shape, or give the same elements another one.
#include <algorithm>
#include <numeric>

#include "import/onnx/operator_table.h"
#include "kernels/common/planning.h"

namespace opserve::onnx {
namespace {

Values LowerShape(Lowering& g, const Node& node) {
  const Shape& shape = node.input(0).shape();
  const int64_t rank = std::ssize(shape);
  const auto place = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = place(node.Int("start", 0));
  const int64_t end = std::max(start, place(node.Int("end", rank)));
  return {g.Ints({shape.begin() + start, shape.begin() + end})};
}

Values LowerSize(Lowering& g, const Node& node) {
  return {g.Full(DType::kS64, {}, node.input(0).elements())};
}

Values LowerReshape(Lowering& g, const Node& node) {
  const Value& x = node.input(0);
  const Shape wanted = node.IntsOf(1);
  Shape shape = wanted;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 0 && node.Int("allowzero", 0) == 0) shape[axis] = x.length(axis);
  }
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    const int64_t rest = ValueOrRefuse(CheckSpec("the new shape", {x.dtype, shape})).elements();
    if (rest == 0 || x.elements() % rest != 0) {
      Refuse("the ", x.elements(), " elements of ", ToString(x.shape()), " do not fit the shape ",
             ToString(wanted));
    }
    *open = x.elements() / rest;
  }
  return {g.Reshape(x, shape)};
}

Values LowerFlatten(Lowering& g, const Node& node) {
  const Value& x = node.input(0);
  const int axis = node.Int("axis", 1) == x.rank() ? x.rank() : x.Axis(node.Int("axis", 1));
  return {g.Reshape(x, {Product(x.shape(), 0, axis), Product(x.shape(), axis, x.rank())})};
}

Values LowerSqueeze(Lowering& /*unused*/, const Node& node) {
  const Value& x = node.input(0);
  const Shape axes = node.IntsSince(13, "axes", 1).value_or(Shape());
  const std::vector<bool> listed = ListedAxes(x, axes);
  Value y = x;
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (axes.empty() ? x.length(axis) == 1 : listed[axis]) y = Squeezed(y, axis);
  }
  return {y};
}

Values LowerUnsqueeze(Lowering& /*unused*/, const Node& node) {
  Value y = node.input(0);
  std::optional<Shape> axes = node.IntsSince(13, "axes", 1);
  if (!axes) Refuse("it has no axes");
  for (int64_t& axis : *axes) {
    const int64_t rank = y.rank() + std::ssize(*axes);
    if (axis < -rank) Refuse("the axis ", axis, " is out of range for a result of rank ", rank);
    if (axis < 0) axis += rank;
  }
  std::ranges::sort(*axes);
  if (std::ranges::adjacent_find(*axes) != axes->end()) Refuse("axes names an axis twice");
  for (const int64_t axis : *axes) y = Unsqueezed(y, axis);
  return {y};
}

Values LowerTranspose(Lowering& /*unused*/, const Node& node) {
  Shape reversed(node.input(0).rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return {Transposed(node.input(0), node.has("perm") ? node.Ints("perm") : reversed)};
}

Values LowerExpand(Lowering& /*unused*/, const Node& node) {
  return {Broadcast(node.input(0), BroadcastShape(node.input(0).shape(), node.IntsOf(1)))};
}

Values LowerIdentity(Lowering& /*unused*/, const Node& node) { return {node.input(0)}; }

Values LowerDropout(Lowering& g, const Node& node) {
  const Value& x = node.input(0);
  if (node.has_input(2) && (!node.input(2).known() || node.IntOf(2) != 0)) {
    Unsupported("unsupported: training_mode, whose results are random");
  }
  return {x, g.Full(node.opset() < 10 ? x.dtype : DType::kBool, x.shape(), int64_t{1})};
}

}  // namespace

void AddShapesOperators(OperatorTable& table) {
  table["Shape"] = {LowerShape, {"start", "end"}};
  table["Size"] = {LowerSize};
  table["Reshape"] = {LowerReshape, {"allowzero"}};
  table["Flatten"] = {LowerFlatten, {"axis"}};
  table["Squeeze"] = {LowerSqueeze, {"axes"}};
  table["Unsqueeze"] = {LowerUnsqueeze, {"axes"}};
  table["Transpose"] = {LowerTranspose, {"perm"}};
  table["Expand"] = {LowerExpand};
  table["Identity"] = {LowerIdentity};
  table["Dropout"] = {LowerDropout, {"ratio", "seed"}};
}

}  // namespace opserve::onnx
