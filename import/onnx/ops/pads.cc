// The operators that add a border, or cut one off.
#include <algorithm>

#include "import/onnx/operator_table.h"
#include "import/onnx/ops/movers.h"
#include "kernels/common/planning.h"

namespace opserve::onnx {
namespace {

enum class Border { kConstant, kEdge, kReflect, kWrap };

Value Stretched(const Value& x, Shape shape, int axis, int64_t length) {
  shape[axis] = length;
  return Broadcast(x, shape);
}

// x, with a border in which `period` goes on in both directions. x is the start of a period.
Value Periodic(Lowering& g, const Value& period, int axis, int64_t before, int64_t total) {
  const int64_t length = period.length(axis), start = RoundUp(before, length) - before;
  return Sliced(Tiled(g, period, axis, CeilDiv(start + total, length)), axis, start, total);
}

Value Bordered(Lowering& g, Value x, int axis, int64_t before, int64_t after, Border border,
               const Value& fill) {
  constexpr int64_t kLongest = int64_t{1} << 56;
  if (std::min(before, after) < -kLongest || std::max(before, after) > kLongest ||
      before + x.length(axis) + after < 0) {
    Refuse("the pads ", before, " and ", after, " do not fit axis ", axis, " of ",
           ToString(x.shape()));
  }
  // A negative pad cuts, also into the border at the other end.
  const int64_t total = before + x.length(axis) + after, first = std::max<int64_t>(-before, 0);
  const int64_t length = std::max<int64_t>(x.length(axis) - first + std::min<int64_t>(after, 0), 0);
  x = Sliced(x, axis, first, length);
  before = std::clamp<int64_t>(before, 0, total);
  after = total - before - length;
  const auto between = [&](const Value& left, const Value& right) {
    return g.Concat(
        {Stretched(left, x.shape(), axis, before), x, Stretched(right, x.shape(), axis, after)},
        axis);
  };
  if (border == Border::kConstant || before + after == 0) return between(fill, fill);
  if (length == 0) Refuse("axis ", axis, " is empty, so only a constant can pad it");
  if (border == Border::kEdge || length == 1) {
    return between(Sliced(x, axis, 0, 1), Sliced(x, axis, length - 1, 1));
  }
  if (border == Border::kWrap) return Periodic(g, x, axis, before, total);
  if (std::max(before, after) < length) {
    return between(Sliced(x, axis, before, before, -1), Sliced(x, axis, length - 2, after, -1));
  }
  const Value period = g.Concat({x, Sliced(x, axis, length - 2, length - 2, -1)}, axis);
  return Periodic(g, period, axis, before, total);
}

Values LowerPad(Lowering& g, const Node& node) {
  Value y = node.input(0);
  const auto border =
      static_cast<Border>(node.Choice("mode", {"constant", "edge", "reflect", "wrap"}));
  const Shape pads = node.IntsSince(11, "pads", 1).value_or(Shape());
  const Shape axes = node.has_input(3) ? node.IntsOf(3) : AxesFrom(y, 0);
  if (pads.size() != 2 * axes.size()) {
    Refuse("pads is ", ToString(pads), "; it must have two numbers for each of ", axes.size(),
           " axes");
  }
  const Value fill = node.has_input(2) && node.input(2).elements() > 0
                         ? g.Reshape(node.input(2), {})
                         : g.Cast(g.Full(DType::kF32, {}, double{node.Float("value", 0)}), y.dtype);
  ExpectType("constant_value", fill, y.dtype);
  for (size_t i = 0; i < axes.size(); ++i) {
    y = Bordered(g, y, y.Axis(axes[i]), pads[i], pads[axes.size() + i], border, fill);
  }
  return {y};
}

Values LowerCenterCropPad(Lowering& g, const Node& node) {
  Value y = node.input(0);
  const Shape axes = node.has("axes") ? node.Ints("axes") : AxesFrom(y, 0);
  ExpectShape("shape", node.input(1), {std::ssize(axes)});
  const Shape lengths = ValueOrRefuse(CheckSpec("shape", {y.dtype, node.IntsOf(1)})).shape;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t change = lengths[i] - y.length(axes[i]);
    y = Bordered(g, y, y.Axis(axes[i]), change / 2, change - change / 2, Border::kConstant,
                 g.Full(y.dtype, {}, int64_t{0}));
  }
  return {y};
}

}  // namespace

void AddPadsOperators(OperatorTable& table) {
  table["Pad"] = {LowerPad, {"mode", "pads", "value"}};
  table["CenterCropPad"] = {LowerCenterCropPad, {"axes"}};
}

}  // namespace opserve::onnx
