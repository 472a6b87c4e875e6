#include "import/onnx/convolution.h"

#include "kernels/common/planning.h"
#include "kernels/ops/product/params.h"

namespace opserve::onnx {

ConvGeometry::ConvGeometry(const Node& node)
    : x(node.has(kChannelsLast) ? AxisMoved(node.input(0), -1, 1) : node.input(0)),
      w(node.input(1)),
      groups(node.has(kChannelsLast) ? x.length(1) / std::max<int64_t>(w.length(1), 1)
                                     : node.Int("group", 1)),
      auto_pad(AutoPadOf(node)),
      same(auto_pad >= AutoPad::kSameUpper) {
  ExpectFloat("X", x);
  // Weights that take in a batch norm get the type of X only after that.
  ExpectType("W", w, node.has(kFusedEpsilon) && IsFloat(w.dtype) ? w.dtype : x.dtype);
  ExpectRank("X", x, 3, kMaxRank);
  ExpectRank("W", w, x.rank(), x.rank());
  const size_t axes = x.rank() - 2;
  if (axes > PRODUCT_WINDOWS) Unsupported("X has ", axes, " spatial axes; the most is 3");
  if (groups < 1 || groups > kLongestWindowAxis || x.length(1) % groups != 0) {
    Refuse("group is ", groups, "; it must divide the ", x.length(1), " channels of X");
  }
  const Shape taps(w.shape().begin() + 2, w.shape().end());
  if (!node.Ints("kernel_shape").empty() && node.Ints("kernel_shape") != taps) {
    Refuse("kernel_shape is ", ToString(node.Ints("kernel_shape")), ", but W is ",
           ToString(w.shape()));
  }
  const Shape strides = WindowList(node, "strides", axes, 1);
  const Shape dilations = WindowList(node, "dilations", axes, 1);
  const Shape pads = WindowList(node, "pads", 2 * axes, 0);
  if (auto_pad != AutoPad::kNotSet && std::ranges::max(pads) > 0) {
    Refuse("auto_pad excludes pads ", ToString(pads));
  }
  for (size_t i = 0; i < axes; ++i) {
    const int64_t pixels = x.shape()[i + 2];
    if (taps[i] == 0) Refuse("W ", ToString(w.shape()), " has an empty window");
    if (std::max({pixels, taps[i], w.length(1)}) > kLongestWindowAxis) {
      Unsupported("X or W has an axis longer than ", kLongestWindowAxis);
    }
    windows.push_back({pixels, 0, taps[i], strides[i], dilations[i], pads[i]});
    after.push_back(pads[axes + i]);
  }
}

Shape ConvGeometry::PlaceWindows() {
  if (w.length(1) != x.length(1) / groups || w.length(0) % groups != 0) {
    Refuse("W ", ToString(w.shape()), " does not fit the ", x.length(1), " channels of X in ",
           groups, " groups");
  }
  Shape shape{x.length(0), w.length(0)};
  for (size_t i = 0; i < windows.size(); ++i) {
    Sliding& window = windows[i];
    if (same) {
      shape.push_back(CeilDiv(window.pixels, window.stride));
      std::tie(window.before, after[i]) = SamePads(auto_pad, window.pixels, span(i), window.stride);
      continue;
    }
    const int64_t padded = window.before + window.pixels + after[i];
    if (padded < span(i)) {
      Refuse("the window of W spans ", span(i), " pixels along axis ", i + 2, ", more than the ",
             padded, " of X with its pads");
    }
    shape.push_back((padded - span(i)) / window.stride + 1);
  }
  return shape;
}

Value GroupsLast(Lowering& g, const Value& x, int64_t groups) {
  const Value moved = AxisMoved(x, 1, -1);
  Shape shape = moved.shape();
  shape.back() = groups;
  shape.push_back(x.length(1) / groups);
  return g.Reshape(moved, shape);
}

Value GroupedPixels(Lowering& g, const Value& x, int64_t groups) {
  if (x.view.strides[1] == 1) return GroupsLast(g, x, groups);
  return GroupsLast(g, AxisMoved(g.Dense(AxisMoved(x, 1, -1)), -1, 1), groups);
}

Value ChannelsFirst(Lowering& g, const Value& y, Shape shape) {
  std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  return AxisMoved(g.Reshape(y, shape), -1, 1);
}

Value BiasOfFilters(Lowering& g, const Value& bias, const TensorSpec& y) {
  ExpectShape("B", bias, {y.shape[1]});
  ExpectType("B", bias, y.dtype);
  Shape shape(y.rank() - 1, 1);
  shape[0] = y.shape[1];
  return g.Reshape(bias, shape);
}

}  // namespace opserve::onnx
