// Conv and ConvTranspose. Both work with the channels last.

#include "import/onnx/operator_table.h"
#include "import/onnx/ops/norms.h"
#include "import/onnx/ops/products.h"
#include "import/onnx/ops/windows.h"
#include "kernels/common/planning.h"
#include "kernels/ops/depthwise/params.h"
#include "kernels/ops/filter/filter.h"
#include "kernels/ops/product/overlap.h"
#include "kernels/ops/product/params.h"

namespace opserve::onnx {
namespace {

// What both operators check alike.
struct ConvGeometry {
  explicit ConvGeometry(const Node& node)
      : x(node.input(0)),
        w(node.input(1)),
        groups(node.Int("group", 1)),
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

  int64_t span(size_t axis) const { return (windows[axis].taps - 1) * windows[axis].dilation + 1; }

  Value x, w;
  const int64_t groups;
  const AutoPad auto_pad;
  const bool same;
  std::vector<Sliding> windows;
  Shape after;
};

// [n, c, ...] as [n, ..., groups, c / groups].
Value GroupsLast(Lowering& g, const Value& x, int64_t groups) {
  const Value moved = AxisMoved(x, 1, -1);
  Shape shape = moved.shape();
  shape.back() = groups;
  shape.push_back(x.length(1) / groups);
  return g.Reshape(moved, shape);
}

// The same with the channels side by side, so that kernels read them in vectors.
Value GroupedPixels(Lowering& g, const Value& x, int64_t groups) {
  if (x.view.strides[1] == 1) return GroupsLast(g, x, groups);
  return GroupsLast(g, AxisMoved(g.Dense(AxisMoved(x, 1, -1)), -1, 1), groups);
}

// The reverse.
Value ChannelsFirst(Lowering& g, const Value& y, Shape shape) {
  std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  return AxisMoved(g.Reshape(y, shape), -1, 1);
}

// [filters] as [filters, 1...], which broadcasts to the result.
Value BiasOfFilters(Lowering& g, const Value& bias, const TensorSpec& y) {
  ExpectShape("B", bias, {y.shape[1]});
  ExpectType("B", bias, y.dtype);
  Shape shape(y.rank() - 1, 1);
  shape[0] = y.shape[1];
  return g.Reshape(bias, shape);
}

void FoldBatchNorm(Lowering& g, const Node& node, Value& w, std::optional<Value>& bias) {
  for (size_t i = 0; i < 4; ++i) {
    ExpectShape("an input of the batch norm after it", node.input(kFusedBatchNorm + i),
                {w.length(0)});
  }
  const BatchNorm norm(g, node, kFusedBatchNorm, node.Float(kFusedEpsilon));
  if (bias) ExpectShape("B", *bias, {w.length(0)});
  const DType type = node.input(0).dtype;
  bias = g.Cast(norm.Apply(g, bias.value_or(g.Full(w.dtype, {w.length(0)}, 0.0)), 0), type);
  w = g.Map(Fn::kMul, {w, AlongAxis(norm.factor, w, 0)}, type);
}

void FoldNumbers(Lowering& g, const Node& node, Value& w, std::optional<Value>& bias) {
  const double scale = node.Float(kFusedScale, 1), shift = node.Float(kFusedShift, 0);
  if (scale != 1) w = g.Map(Fn::kMul, {w, scale});
  if (scale != 1 && bias) bias = g.Map(Fn::kMul, {*bias, scale});
  if (shift != 0)
    bias = g.Map(Fn::kAdd, {bias.value_or(g.Full(w.dtype, {w.length(0)}, 0.0)), shift});
}

// The depthwise kernels take one set of weights for a whole batch.
bool SuitsDepthwise(const ConvGeometry& conv, const ProductEnding& ending) {
  return conv.groups > 1 && conv.w.length(1) == 1 && conv.windows.size() <= 2 &&
         conv.w.constant() && (!ending.bias || ending.bias->constant()) &&
         conv.w.elements() / conv.w.length(0) <= MAX_TAPS;
}

FilterAxis AxisOfFilter(const Sliding& w, int64_t outputs) {
  const auto narrow = [](int64_t n) { return static_cast<uint32_t>(n); };
  return {DivisorOf(outputs), narrow(w.pixels), narrow(w.taps), narrow(w.stride), narrow(w.before)};
}

Value ConvolveDepthwise(Lowering& g, ConvGeometry conv, ProductEnding ending, const Shape& shape) {
  const bool line = conv.windows.size() == 1;
  if (line) {
    conv.windows.insert(conv.windows.begin(), Sliding{});
    conv.after.insert(conv.after.begin(), 0);
  }
  const Sliding& down = conv.windows[0];
  const Sliding& across = conv.windows[1];
  DepthwiseConvOptions options{.layout = Layout::kNhwc,
                               .stride = {down.stride, across.stride},
                               .dilation = {down.dilation, across.dilation},
                               .pad = {down.before, conv.after[0], across.before, conv.after[1]}};
  std::optional<Value> bias;
  if (ending.bias) bias = g.Reshape(*std::exchange(ending.bias, {}), {shape[1]});
  const Value x = AxisMoved(line ? Unsqueezed(conv.x, 2) : conv.x, 1, -1);
  const Value w = AxisMoved(line ? Unsqueezed(conv.w, 2) : conv.w, 0, -1);
  const FilterWindow window{AxisOfFilter(down, line ? 1 : shape[2]),
                            AxisOfFilter(across, shape.back()), shape[1],
                            (ending.residual ? FusedActivation{} : ending.activation).Params()};
  if (shape[1] == conv.groups && down.dilation == 1 && across.dilation == 1 &&
      SuitsFilter(x.dtype, window)) {
    if (!ending.residual) ending.activation = {};
    const Value weights = g.Reshape(w, {down.taps, across.taps, shape[1]});
    const Value y = g.Run(MakeFilterOp(window),
                          {x, weights, bias.value_or(g.Full(x.dtype, {shape[1]}, 0.0))})[0];
    return ApplyEnding(g, ChannelsFirst(g, y, shape), ending);
  }
  for (const auto& [most, activation] :
       {std::pair(6.0F, Activation::kRelu6), {INFINITY, Activation::kRelu}}) {
    if (ending.residual || ending.activation != FusedActivation{Fn::kClip, 0, most}) continue;
    options.activation = activation;
    ending.activation = {};
  }
  return ApplyEnding(g, ChannelsFirst(g, g.Run(options, {x, w, bias}), shape), ending);
}

Value ConvolveByProduct(Lowering& g, ConvGeometry conv, ProductEnding ending, const Shape& shape) {
  if (!FitsStore(ending, {conv.x.dtype, shape})) {
    return ApplyEnding(g, ConvolveByProduct(g, conv, {}, shape), ending);
  }
  for (std::optional<Value>* addend : {&ending.bias, &ending.residual}) {
    if (*addend) *addend = GroupsLast(g, Broadcast(**addend, shape), conv.groups);
  }
  const int axes = static_cast<int>(conv.windows.size());
  // From [filters, channels, taps...] to [groups, taps..., channels, filters].
  Shape split = conv.w.shape();
  split[0] /= conv.groups;
  split.insert(split.begin(), conv.groups);
  const Value w = AxisMoved(AxisMoved(g.Reshape(conv.w, split), 2, -1), 1, -1);

  Value x = GroupedPixels(g, conv.x, conv.groups);
  bool pointwise = true;
  for (int i = 0; i < axes; ++i) {
    pointwise &= conv.windows[i].taps == 1 && conv.windows[i].before == 0 && conv.after[i] == 0;
  }
  for (int i = 0; i < axes; ++i) {
    if (pointwise) {
      x = Sliced(x, i + 1, 0, shape[i + 2], conv.windows[i].stride);
    } else {
      conv.windows[i].step = std::exchange(x.view.strides[i + 1], 0);
      x.view.shape[i + 1] = shape[i + 2];
    }
  }
  if (pointwise) conv.windows.clear();
  const Value y = RunProduct(g, x, PackMatrices(g, w, axes + 1), split[1], ending, conv.windows);
  return ChannelsFirst(g, y, shape);
}

Values LowerConv(Lowering& g, const Node& node) {
  ConvGeometry conv(node);
  if (conv.w.length(1) != conv.x.length(1) / conv.groups || conv.w.length(0) % conv.groups != 0) {
    Refuse("W ", ToString(conv.w.shape()), " does not fit the ", conv.x.length(1),
           " channels of X in ", conv.groups, " groups");
  }
  Shape shape{conv.x.length(0), conv.w.length(0)};
  for (size_t i = 0; i < conv.windows.size(); ++i) {
    Sliding& w = conv.windows[i];
    if (conv.same) {
      shape.push_back(CeilDiv(w.pixels, w.stride));
      std::tie(w.before, conv.after[i]) = SamePads(conv.auto_pad, w.pixels, conv.span(i), w.stride);
      continue;
    }
    const int64_t padded = w.before + w.pixels + conv.after[i];
    if (padded < conv.span(i)) {
      Refuse("the window of W spans ", conv.span(i), " pixels along axis ", i + 2,
             ", more than the ", padded, " of X with its pads");
    }
    shape.push_back((padded - conv.span(i)) / w.stride + 1);
  }
  const TensorSpec y = ValueOrRefuse(CheckSpec("Y", {conv.x.dtype, shape}));
  ProductEnding ending = FusedEnding(node);
  if (node.has(kFusedEpsilon)) FoldBatchNorm(g, node, conv.w, ending.bias);
  FoldNumbers(g, node, conv.w, ending.bias);
  if (ending.bias) ending.bias = BiasOfFilters(g, *ending.bias, y);
  if (conv.x.elements() == 0 || y.elements() == 0) {
    return {ApplyEnding(g, g.Full(y.dtype, shape, int64_t{0}), ending)};
  }
  return {SuitsDepthwise(conv, ending) ? ConvolveDepthwise(g, conv, ending, shape)
                                       : ConvolveByProduct(g, conv, ending, shape)};
}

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

void AddConvolutionsOperators(OperatorTable& table) {
  std::vector<std::string> attributes{"auto_pad",     "dilations", "group",
                                      "kernel_shape", "pads",      "strides"};
  table["Conv"] = {LowerConv, attributes};
  attributes.insert(attributes.end(), {"output_padding", "output_shape"});
  table["ConvTranspose"] = {LowerConvTranspose, attributes};
}

}  // namespace opserve::onnx
