// Pools over windows, and over whole pictures.
#include "import/onnx/ops/pools.h"

#include "import/onnx/ops/reductions.h"
#include "import/onnx/ops/windows.h"
#include "kernels/common/planning.h"

namespace opserve::onnx {
namespace {

// Sets the outputs of `axis`, and its border if that is automatic.
void PlaceWindows(const Node& node, int64_t pixels, PoolAxis& axis) {
  const AutoPad auto_pad = AutoPadOf(node);
  const int64_t span = (axis.taps - 1) * axis.dilation + 1;
  if (std::max(pixels, span) > kLongestWindowAxis) {
    Unsupported("X or the window has an axis longer than ", kLongestWindowAxis);
  }
  if (auto_pad == AutoPad::kValid) axis.before = axis.after = 0;
  if (auto_pad >= AutoPad::kSameUpper) {
    std::tie(axis.before, axis.after) = SamePads(auto_pad, pixels, span, axis.stride);
  }
  const bool up = auto_pad == AutoPad::kNotSet && node.Int("ceil_mode", 0) != 0;
  const int64_t room = axis.before + pixels + axis.after - span + (up ? axis.stride - 1 : 0);
  // As in ONNX Runtime, one window that is too long by less than a stride still counts.
  if (room < (up || pixels == 0 ? 0 : 1 - axis.stride)) {
    Refuse("the window spans ", span, " pixels, more than the ", pixels, " of X and its pads");
  }
  axis.outputs = room / axis.stride + 1;
  // No window starts in the last border.
  if (up && (axis.outputs - 1) * axis.stride >= axis.before + pixels) --axis.outputs;
  const bool overhangs =
      (axis.outputs - 1) * axis.stride + span > axis.before + pixels + axis.after;
  if (overhangs && axis.dilation > 1 && node.Int("count_include_pad", 0) != 0) {
    Unsupported(
        "unsupported: count_include_pad for a dilated window that ends past the pads, since ONNX "
        "and ONNX Runtime count it differently");
  }
}

Values LowerMaxPool(Lowering& g, const Node& node) {
  if (!node.has_output(1)) return Pooled(g, node, PoolKind::kMax);
  return Pooled(g, node,
                node.Int("storage_order", 0) == 0 ? PoolKind::kMaxAndRowMajorIndex
                                                  : PoolKind::kMaxAndColumnMajorIndex);
}

Values LowerAveragePool(Lowering& g, const Node& node) {
  ExpectFloat("X", node.input(0));
  return Pooled(
      g, node, node.Int("count_include_pad", 0) != 0 ? PoolKind::kMeanWithBorder : PoolKind::kMean);
}

int64_t PowerOfPool(const Node& node) {
  const int64_t power = node.Int("p", 2);
  if (power < 1) Refuse("p is ", power, "; it must be at least 1");
  return power;
}

Values LowerLpPool(Lowering& g, const Node& node) {
  ExpectFloat("X", node.input(0));
  return Pooled(g, node, PoolKind::kNorm, PowerOfPool(node));
}

Value PooledWhole(Lowering& g, Aggregate aggregate, const Value& x) {
  ExpectRank("X", x, 2, kMaxRank);
  return Reduce(g, aggregate, x, AxesFrom(x, 2), true);
}

Operator GlobalPool(Aggregate aggregate) {
  return {[=](Lowering& g, const Node& node) -> Values {
    return {PooledWhole(g, aggregate, node.input(0))};
  }};
}

Values LowerGlobalLpPool(Lowering& g, const Node& node) {
  const Value& x = node.input(0);
  const auto power = static_cast<double>(PowerOfPool(node));
  if (power <= 2) return {PooledWhole(g, power == 1 ? Aggregate::kL1 : Aggregate::kL2, x)};
  const Value terms = g.Map(Fn::kPow, {g.Map(Fn::kAbs, {x}, RealType(x)), power});
  return {g.Map(Fn::kPow, {PooledWhole(g, Aggregate::kSum, terms), 1 / power}, x.dtype)};
}

}  // namespace

Values Pooled(Lowering& g, const Node& node, PoolKind kind, int64_t power) {
  const Value& x = node.input(0);
  ExpectRank("X", x, 3, kMaxRank);
  const size_t count = x.rank() - 2;
  if (count > 3) Unsupported("X has ", count, " spatial axes; the most is 3");
  if (!node.has("kernel_shape")) Refuse("the attribute kernel_shape is missing");
  const Shape taps = WindowList(node, "kernel_shape", count, 1);
  const Shape strides = WindowList(node, "strides", count, 1);
  const Shape dilations = WindowList(node, "dilations", count, 1);
  const Shape pads = WindowList(node, "pads", 2 * count, 0);
  std::vector<PoolAxis> axes;
  for (size_t i = 0; i < count; ++i) {
    axes.push_back({0, taps[i], strides[i], dilations[i], pads[i], pads[count + i]});
    PlaceWindows(node, x.shape()[i + 2], axes.back());
  }
  Values results = g.Run(MakePool(kind, axes, power), {AxisMoved(x, 1, -1)});
  for (Value& y : results) y = AxisMoved(y, -1, 1);
  return results;
}

void AddPoolsOperators(OperatorTable& table) {
  const auto window_and = [](const char* own) -> std::vector<std::string> {
    return {"auto_pad", "ceil_mode", "dilations", "kernel_shape", "pads", "strides", own};
  };
  table["MaxPool"] = {LowerMaxPool, window_and("storage_order")};
  table["AveragePool"] = {LowerAveragePool, window_and("count_include_pad")};
  table["LpPool"] = {LowerLpPool, window_and("p")};
  table["GlobalAveragePool"] = GlobalPool(Aggregate::kMean);
  table["GlobalMaxPool"] = GlobalPool(Aggregate::kMax);
  table["GlobalLpPool"] = {LowerGlobalLpPool, {"p"}};
}

}  // namespace opserve::onnx
