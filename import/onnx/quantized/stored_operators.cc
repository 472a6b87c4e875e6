#include "import/onnx/quantized/stored_operators.h"

#include <algorithm>
#include <set>

#include "import/onnx/ops/pools.h"
#include "kernels/common/planning.h"

namespace opserve::onnx {
namespace {

bool OnlyMoves(const Node& node) {
  static const std::set<absl::string_view> kMovers{
      "Concat",  "DepthToSpace", "Expand",       "Flatten",    "Gather",
      "Reshape", "Slice",        "SpaceToDepth", "Split",      "Squeeze",
      "Tile",    "Transpose",    "Unsqueeze",    kMoveOperator};
  if (node.type() != "Resize") return kMovers.contains(node.type());
  return node.String("mode", "nearest") == "nearest" &&
         node.String("coordinate_transformation_mode", "") != "tf_crop_and_resize";
}

// A positive scale keeps the order.
bool OnlyCompares(const Node& node) {
  const std::string& type = node.type();
  return GivesIndices(node) || (type == "MaxPool" && !node.has_output(1)) ||
         type == "GlobalMaxPool" || type == "ReduceMax" || type == "ReduceMin";
}

bool PadsWithZero(const Node& node) {
  if (node.type() != "Pad" || node.Float("value", 0) != 0) return false;
  if (!node.has_input(2) || node.input(2).elements() == 0) return true;
  return node.input(2).known() && node.FloatOf(2) == 0;
}

// Over axes that are neighbours in memory, with enough after them to fill vectors.
std::optional<Values> MeanOfBytes(Lowering& g, const Value& x, const Shape& axes, bool keep_dims) {
  const AsStored stored(x);
  const std::vector<bool> listed = ListedAxes(x, axes);
  Shape shape = stored.value.shape();
  int first = x.rank(), end = 0;
  for (const int64_t axis : axes) {
    const int place = stored.PlaceOf(x.Axis(axis));
    first = std::min(first, place), end = std::max(end, place + 1);
  }
  if (end - first != std::ranges::count(listed, true)) return std::nullopt;
  const int64_t taps = Product(shape, first, end), channels = Product(shape, end, x.rank());
  if (taps > kMostPooledBytes || channels < 8) return std::nullopt;
  const Value rows = g.Reshape(stored.value, {Product(shape, 0, first), taps, channels});
  std::fill(shape.begin() + first, shape.begin() + end, 1);
  Value y =
      stored.Restored(g.Reshape(g.Run(MakePool(PoolKind::kMean, {{1, taps}}), {rows})[0], shape));
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (listed[axis] && !keep_dims) y = Squeezed(y, axis);
  }
  return Values{y};
}

std::optional<Values> Averaged(Lowering& g, const Node& node) {
  const Value& x = node.input(0);
  if (node.type() == "GlobalAveragePool") return MeanOfBytes(g, x, AxesFrom(x, 2), true);
  if (node.type() == "ReduceMean") {
    return MeanOfBytes(g, x, node.IntsSince(18, "axes", 1).value_or(Shape()),
                       node.Int("keepdims", 1) != 0);
  }
  if (node.type() != "AveragePool") return std::nullopt;
  double taps = 1;
  for (const int64_t length : node.Ints("kernel_shape")) taps *= static_cast<double>(length);
  const Shape pads = node.Ints("pads");
  const bool bordered = node.String("auto_pad", "").starts_with("SAME") ||
                        std::ranges::count(pads, 0) != std::ssize(pads);
  if (taps > kMostPooledBytes || (bordered && node.Int("count_include_pad", 0) != 0))
    return std::nullopt;
  return Pooled(g, node, PoolKind::kMean);
}

}  // namespace

std::optional<Values> OnStored(Lowering& g, const Operator& op, const Node& node,
                               const Quantized& x) {
  if (OnlyMoves(node)) return op.lower(g, node);
  if (x.stored.elements() == 0 || !IsByte(x.stored.dtype)) return std::nullopt;
  if (OnlyCompares(node) && GridOf(x)) return op.lower(g, node);
  if (!PadsWithZero(node)) return Averaged(g, node);
  std::vector<std::optional<Value>> inputs = node.optional_inputs();
  inputs.resize(std::max<size_t>(inputs.size(), 3));
  inputs[2] = x.zero_point;
  return op.lower(g, node.With(inputs));
}

}  // namespace opserve::onnx
