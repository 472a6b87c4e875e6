// ConvTranspose.

#include "import/onnx/convolution.h"
#include "import/onnx/operator_table.h"
#include "kernels/ops/product/overlap.h"

namespace opserve::onnx {
namespace {

// Sets each window's `before`, and gives the lengths of the result.
Shape PlaceTransposed(const Node& node, ConvGeometry& conv) {
  const size_t axes = conv.windows.size();
  const Shape extra = WindowList(node, "output_padding", axes, 0);
  Shape wanted = node.Ints("output_shape");
  if (!wanted.empty()) {
    // Some exporters list the images and the channels too.
    wanted = WindowList(node, "output_shape", wanted.size() == axes + 2 ? axes + 2 : axes, 0);
    wanted.erase(wanted.begin(), wanted.end() - static_cast<int64_t>(axes));
  }
  Shape lengths;
  for (size_t i = 0; i < axes; ++i) {
    Sliding& w = conv.windows[i];
    const int64_t whole = (w.pixels - 1) * w.stride + conv.span(i) + extra[i];
    int64_t length = whole - w.before - conv.after[i];
    if (!wanted.empty() || conv.same) {
      length = wanted.empty() ? w.pixels * w.stride : wanted[i];
      const int64_t cut = std::max<int64_t>(whole - length, 0);
      w.before = conv.auto_pad == AutoPad::kSameUpper ? cut / 2 : cut - cut / 2;
    }
    if (length < 0) Refuse("pads remove more than the ", whole, " pixels along axis ", i + 2);
    lengths.push_back(length);
  }
  return lengths;
}

// Whether the windows of an image lie edge to edge, and cover the result.
bool TilesResult(const ConvGeometry& conv, const Shape& lengths) {
  for (size_t i = 0; i < lengths.size(); ++i) {
    const Sliding& w = conv.windows[i];
    if (w.taps != w.stride || w.dilation != 1 || w.before != 0 || lengths[i] != w.pixels * w.taps) {
      return false;
    }
  }
  return lengths.size() == 2 && conv.groups == 1;
}

// Each row of a window is a matrix, so the product stores its pixels in their places.
Value SpreadPixels(Lowering& g, const ConvGeometry& conv, const std::optional<Value>& bias,
                   const Shape& shape) {
  const int64_t down = conv.w.length(2), across = conv.w.length(3), columns = across * shape[1];
  const Value w = g.Reshape(Transposed(conv.w, {2, 0, 3, 1}), {down, conv.w.length(0), columns});
  const Value x = Unsqueezed(Squeezed(GroupedPixels(g, conv.x, 1), 3), 2);
  ProductEnding ending;
  if (bias) ending.bias = g.Reshape(Broadcast(*bias, {across, shape[1]}), {columns});
  return ChannelsFirst(g, MatMul(g, x, w, ending), shape);
}

// A product gives what each pixel of X adds to each pixel of its window, and then those are summed.
Values LowerConvTranspose(Lowering& g, const Node& node) {
  ConvGeometry conv(node);
  if (conv.w.length(0) != conv.x.length(1)) {
    Refuse("W ", ToString(conv.w.shape()), " does not fit the ", conv.x.length(1),
           " channels of X");
  }
  const Shape lengths = PlaceTransposed(node, conv);
  Shape shape{conv.x.length(0), conv.w.length(1) * conv.groups};
  shape.insert(shape.end(), lengths.begin(), lengths.end());
  const TensorSpec y = ValueOrRefuse(CheckSpec("Y", {conv.x.dtype, shape}));
  std::optional<Value> bias = node.optional_input(2);
  const ProductEnding ending{.bias = bias ? BiasOfFilters(g, *bias, y) : bias};
  if (conv.x.elements() == 0 || y.elements() == 0) {
    return {ApplyEnding(g, g.Full(y.dtype, shape, int64_t{0}), ending)};
  }
  if (TilesResult(conv, lengths)) return {SpreadPixels(g, conv, bias, shape)};
  const DType type = y.dtype == DType::kF64 ? y.dtype : DType::kF32;
  if (bias) bias = g.Cast(*bias, type);
  const int64_t columns = conv.w.elements() / conv.w.length(0);
  const Value w = g.Reshape(AxisMoved(g.Cast(conv.w, type), 1, -1),
                            {conv.groups, conv.w.length(0) / conv.groups, columns});
  const Value x = GroupedPixels(g, g.Cast(conv.x, type), conv.groups);
  const Value parts = RunProduct(g, x, PackMatrices(g, w), columns, {});
  const Value sums = g.Run(MakeOverlapOp(conv.windows, lengths), {parts, bias})[0];
  return {g.Cast(ChannelsFirst(g, sums, shape), y.dtype)};
}

}  // namespace

void AddTransposedConvolutionsOperators(OperatorTable& table) {
  table["ConvTranspose"] = {LowerConvTranspose,
                            {"auto_pad", "dilations", "group", "kernel_shape", "output_padding",
                             "output_shape", "pads", "strides"}};
}

}  // namespace opserve::onnx
