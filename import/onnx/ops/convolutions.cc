// Conv.

#include "import/onnx/convolution.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/ops/norms.h"
#include "kernels/common/planning.h"
#include "kernels/ops/depthwise/params.h"
#include "kernels/ops/filter/filter.h"
#include "kernels/ops/winograd/winograd.h"

namespace opserve::onnx {
namespace {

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

void FoldNumbers(Lowering& g, const Node& node, Value& w, ProductEnding& ending) {
  const float scale = node.Float(kFusedScale, 1);
  const double shift = node.Float(kFusedShift, 0);
  std::optional<Value>& bias = ending.bias;
  if (SizeOf(w.dtype) == 2) {
    ending.scale = scale;  // Scaled weights could leave the range of their type.
  } else if (scale != 1) {
    w = g.Map(Fn::kMul, {w, double{scale}});
  }
  if (scale != 1 && bias) bias = g.Map(Fn::kMul, {*bias, double{scale}});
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
  const auto take_bias = [&] { return g.Reshape(*std::exchange(ending.bias, {}), {shape[1]}); };
  const Value x = AxisMoved(line ? Unsqueezed(conv.x, 2) : conv.x, 1, -1);
  const Value w = AxisMoved(line ? Unsqueezed(conv.w, 2) : conv.w, 0, -1);
  const FilterWindow window{AxisOfFilter(down, line ? 1 : shape[2]),
                            AxisOfFilter(across, shape.back()),
                            shape[1],
                            (ending.residual ? FusedActivation{} : ending.activation).Params(),
                            ending.scale,
                            0};
  if (shape[1] == conv.groups && down.dilation == 1 && across.dilation == 1 &&
      SuitsFilter(x.dtype, window)) {
    if (!ending.residual) ending.activation = {};
    ending.scale = 1;
    const Value bias = ending.bias ? take_bias() : g.Full(x.dtype, {shape[1]}, 0.0);
    const Value weights = g.Reshape(w, {down.taps, across.taps, shape[1]});
    const Value y = g.Run(MakeFilterOp(window), {x, weights, bias})[0];
    return ApplyEnding(g, ChannelsFirst(g, y, shape), ending);
  }
  if (ending.scale != 1)
    return ApplyEnding(g, ChannelsFirst(g, g.Run(options, {x, w, {}}), shape), ending);
  const std::optional<Value> bias = ending.bias ? std::optional(take_bias()) : std::nullopt;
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

// With fewer channels the transforms cost more than they save. With more, the weights, which become
// four times as large, take too much memory and too long to read.
bool SuitsWinograd(const ConvGeometry& conv, const ProductEnding& ending) {
  const auto plain = [](const Sliding& w) {
    return w.taps == 3 && w.stride == 1 && w.dilation == 1 && w.before < 3;
  };
  const auto fits = [](int64_t n) { return n >= 64 && n <= 128 && n % kWinogradChannels == 0; };
  return conv.x.dtype == DType::kF32 && conv.groups == 1 && conv.windows.size() == 2 &&
         std::ranges::all_of(conv.windows, plain) && fits(conv.w.length(0)) &&
         fits(conv.w.length(1)) && conv.w.constant() && (!ending.bias || ending.bias->constant());
}

Value ConvolveByWinograd(Lowering& g, const ConvGeometry& conv, ProductEnding ending,
                         const Shape& shape) {
  const int64_t filters = shape[1], channels = conv.w.length(1);
  const Shape y{shape[0], shape[2], shape[3], filters};
  const Value transform = g.Literal(Tensor::Of({kWinogradPlanes, 9}, WinogradWeightTransform()));
  const Value taps = g.Reshape(Transposed(conv.w, {2, 3, 1, 0}), {9, channels * filters});
  const Value w = g.Reshape(MatMul(g, transform, taps), {kWinogradPlanes, channels, filters});
  const Value tiles = g.Run(MakeWinogradInOp(y, conv.windows[0].before, conv.windows[1].before),
                            {AxisMoved(conv.x, 1, -1)})[0];

  const Value bias = ending.bias ? g.Reshape(*std::exchange(ending.bias, {}), {filters})
                                 : g.Full(DType::kF32, {filters}, 0.0);
  std::optional<Value> residual;
  if (ending.residual && ending.residual->spec() == TensorSpec{DType::kF32, shape}) {
    residual = AxisMoved(*std::exchange(ending.residual, {}), 1, -1);
  }
  FusedActivation clip;
  if (!ending.residual) {
    std::swap(clip.least, ending.activation.least);
    std::swap(clip.most, ending.activation.most);
  }
  const OpPtr back = MakeWinogradOutOp(y, clip.least, clip.most);
  return ApplyEnding(g, AxisMoved(g.Run(back, {MatMul(g, tiles, w), bias, residual})[0], -1, 1),
                     ending);
}

Value ConvolveChannelsFirst(Lowering& g, const Node& node, ProductEnding ending) {
  ConvGeometry conv(node);
  const Shape shape = conv.PlaceWindows();
  const TensorSpec y = ValueOrRefuse(CheckSpec("Y", {conv.x.dtype, shape}));
  if (node.has(kFusedEpsilon)) FoldBatchNorm(g, node, conv.w, ending.bias);
  FoldNumbers(g, node, conv.w, ending);
  if (ending.bias) ending.bias = BiasOfFilters(g, *ending.bias, y);
  if (conv.x.elements() == 0 || y.elements() == 0) {
    return ApplyEnding(g, g.Full(y.dtype, shape, int64_t{0}), ending);
  }
  if (node.has(kFusedAnyMethod) && SuitsWinograd(conv, ending)) {
    return ConvolveByWinograd(g, conv, ending, shape);
  }
  return SuitsDepthwise(conv, ending) ? ConvolveDepthwise(g, conv, ending, shape)
                                      : ConvolveByProduct(g, conv, ending, shape);
}

Values LowerConv(Lowering& g, const Node& node) {
  ProductEnding ending = FusedEnding(node);
  if (!node.has(kChannelsLast)) return {ConvolveChannelsFirst(g, node, ending)};
  ProductEnding rest;
  if (ending.residual && ending.residual->rank() == node.input(0).rank()) {
    ending.residual = AxisMoved(*ending.residual, -1, 1);
  } else if (ending.residual) {
    std::swap(ending.residual, rest.residual);
    std::swap(ending.activation, rest.activation);
  }
  return {ApplyEnding(g, AxisMoved(ConvolveChannelsFirst(g, node, ending), 1, -1), rest)};
}

}  // namespace

void AddConvolutionsOperators(OperatorTable& table) {
  table["Conv"] = {LowerConv,
                   {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"}};
}

}  // namespace opserve::onnx
