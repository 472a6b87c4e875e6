// Dense and grouped convolutions of every type, layout and window.

#include "selftest/convolution_cases.h"

namespace opserve::testing {
namespace {

using enum DType;

struct ConvLengths {
  int64_t channels;  // Of one group, as are the filters.
  int64_t filters;
  Shape pixels;
  Shape taps;
  int64_t batch = 1;
};

// Adds tensors and an activation to `options`, which hold the window and the groups.
Case DrawConvTensors(Draw& draw, ConvKind kind, ConvOptions options, const ConvLengths& n) {
  options.layout = kind.layout;
  options.activation = DrawActivation(draw);
  bool oihw = kind.layout == Layout::kNchw;
  if (draw.OneIn(2)) {
    oihw = draw.OneIn(2);
    options.weights_layout = oihw ? WeightsLayout::kOihw : WeightsLayout::kOhwi;
  }
  Case drawn =
      DrawPictures(draw, kind, {n.batch, n.channels * options.groups, n.pixels[0], n.pixels[1]});
  Shape shape{n.filters * options.groups, n.taps[0], n.taps[1]};
  shape.insert(shape.begin() + (oihw ? 1 : 3), n.channels);
  const Quantization y = AddFilters(draw, kind, Quantization(drawn.inputs[0]->spec.quantization),
                                    shape, 0, drawn.inputs);
  options.y_scale = y.scale;
  options.y_zero_point = y.zero_point;
  drawn.operation = options;
  return drawn;
}

PadMode DrawConvPadMode(Draw& draw) {
  return draw.Pick({PadMode::kConstant, PadMode::kConstant, PadMode::kEdge, PadMode::kReflect});
}

Case DrawConv(Draw& draw, ConvKind kind) {
  ConvOptions options{.pad_mode = DrawConvPadMode(draw), .groups = draw.Pick({1, 1, 1, 2, 3, 5})};
  if (draw.OneIn(2)) options.stride = {draw.Int(1, 3), draw.Int(1, 3)};
  if (draw.OneIn(3)) options.dilation = {draw.Int(1, 3), draw.Int(1, 3)};
  const int64_t budget = draw.Budget() / options.groups;
  // The GPU's kernels gather faster at multiples of 4 and of 16 channels.
  const int64_t channels = draw.OneIn(2) ? draw.Pick({1, 3, 4, 8, 16, 32}) : draw.Length(40);
  const int64_t filters = draw.Length(std::min<int64_t>(budget / 16 + 4, 260));
  ConvLengths n{channels, filters,
                draw.Lengths(2, std::max<int64_t>(budget / (channels + filters), 12)),
                draw.OneIn(2) ? Shape{3, 3} : Shape{draw.Int(1, 4), draw.Int(1, 5)},
                draw.OneIn(30) ? 0 : draw.Pick({1, 1, 2, 3})};
  DrawBorder(draw, n.taps, n.pixels, options);
  return DrawConvTensors(draw, kind, options, n);
}

// Layers of real networks. They reach the GPU's larger tiles, and several tiles of filters.
Case DrawConvLayer(Draw& draw, ConvKind kind) {
  const ConvLengths n = draw.Pick<ConvLengths>(
      {{3, 64, {112, 112}, {7, 7}}, {32, 128, {56, 56}, {3, 3}}, {64, 260, {14, 14}, {3, 3}}});
  const int64_t stride = n.channels == 3 ? 2 : 1;
  return DrawConvTensors(
      draw, kind,
      {.stride = {stride, stride}, .auto_pad = AutoPad::kSameUpper, .groups = draw.Pick({1, 2})},
      n);
}

// Pads, strides and dilations so large that the offset of a tap in the border passes 32 bits. Those
// that pass 32 bits themselves need a program with wide indices.
Case DrawFarConv(Draw& draw, ConvKind kind, int64_t far) {
  ConvOptions options{.pad_mode = DrawConvPadMode(draw)};
  for (const size_t side : {0, 1}) {
    options.pad[2 * side] = options.pad[2 * side + 1] = far;
    options.stride[side] = draw.Pick({far, far + 1, INT64_MAX});
    options.dilation[side] = draw.Pick({int64_t{1}, far, far + 1});
  }
  return DrawConvTensors(draw, kind, options,
                         {draw.Pick({3, 16}), 5, {draw.Int(2, 5), 17}, {2, 2}});
}

// x has no channels, rows or columns, and y is not empty.
Case DrawEmptyConv(Draw& draw, ConvKind kind) {
  ConvLengths n{draw.Pick({3, 16}), 5, {4, 6}, {2, 3}, 2};
  *draw.Pick({&n.channels, &n.pixels[0], &n.pixels[1]}) = 0;
  return DrawConvTensors(draw, kind, {.pad = {1, 2, 2, 2}}, n);
}

// As many products as are allowed, and each nearly as large as can be.
Case DrawDeepConv(Draw& draw, ConvKind kind) {
  const auto extreme = [&](DType type, Shape shape) {
    return draw.Values({type, std::move(shape), {{1}, {MinOf(type)}}},
                       {.low = static_cast<double>(MaxOf(type) - 2)});
  };
  const bool nchw = kind.layout == Layout::kNchw;
  return {ConvOptions{.layout = kind.layout, .y_scale = {2e7}, .y_zero_point = {MinOf(kind.x)}},
          {extreme(kind.x, nchw ? Shape{2048, 4, 6} : Shape{4, 6, 2048}),
           extreme(kind.weights, nchw ? Shape{3, 2048, 4, 4} : Shape{3, 4, 4, 2048})}};
}

// `n` are the channels of a group, the height, the width, the filters of a group and the groups.
Case ExactConv(Draw& draw, ConvKind kind, const Shape& n) {
  Case drawn = ExactPicture(draw, kind, {n[0] * n[4], n[1], n[2]});
  drawn.inputs.emplace_back(ExactFilters(draw, kind, {n[3] * n[4], n[0], 2, 3}));
  drawn.operation = ExactOutput(kind, ConvOptions{.weights_layout = WeightsLayout::kOihw,
                                                  .auto_pad = AutoPad::kSameUpper,
                                                  .groups = n[4]});
  return drawn;
}

void AddConvKind(ConvKind kind, CaseTable& table) {
  const std::string name = "conv_" + kind.name();
  const auto add = [&](const char* suffix, bool covering, Case (*make)(Draw&, ConvKind),
                       bool large = false) {
    table.families.push_back(
        {name + suffix, covering, [=](Draw& draw) { return make(draw, kind); }, large});
  };
  const bool f32 = kind.x == kF32;
  const bool nhwc = kind.layout == Layout::kNhwc;
  add("", kind.swept(), DrawConv);
  add("_layer", kind.swept(), DrawConvLayer, true);
  if (IsFloat(kind.x)) {
    add("_epilogue", f32 && nhwc,
        [](Draw& draw, ConvKind one) { return WithEpilogue(draw, DrawConv(draw, one)); });
  } else {
    add("_deep", kind.swept(), DrawDeepConv, true);
  }
  if (f32) {
    add("_empty", true, DrawEmptyConv);
    add("_far", true, [](Draw& draw, ConvKind one) { return DrawFarConv(draw, one, 1 << 27); });
    add("_farther", false,
        [](Draw& draw, ConvKind one) { return DrawFarConv(draw, one, int64_t{1} << 55); });
  }
  if (!kind.swept()) return;
  table.sweeps.push_back({name, f32 ? Shape{4, 2, 9, 8, 2} : Shape{4, 1, 9, 4, 2},
                          [=](Draw& draw, const Shape& n) { return ExactConv(draw, kind, n); }});
  if (!f32 || !nhwc) return;
  table.sweeps.push_back({name + "_epilogue", {1, 1, 9, 9, 2}, [=](Draw& draw, const Shape& n) {
                            return WithEpilogue(draw, ExactConv(draw, kind, n));
                          }});
}

std::vector<Refusal> ConvRefusals() {
  const auto f32 = [](Shape shape) { return TensorSpec{kF32, std::move(shape)}; };
  const auto u8 = [](Shape shape) { return TensorSpec{kU8, std::move(shape), {{1}, {0}}}; };
  const TensorSpec x = f32({1, 4, 5, 5});
  const TensorSpec weights = f32({6, 4, 3, 3});
  return {
      {"", {x}, "weights is required"},
      {"", {f32({4, 5}), weights}, "x [4,5] has rank 2"},
      {"", {x, f32({6, 3, 3})}, "weights [6,3,3] (oihw) must be"},
      {"", {x, f32({6, 2, 3, 3})}, "read 2 channels"},
      {"", {x, f32({6, 4, 0, 3})}, "0 taps"},
      {"", {x, f32({6, 4, 6, 3})}, "spans 6 rows"},
      {"", {x, TensorSpec{kF16, weights.shape}}, "weights are f16"},
      {"", {x, weights, f32({4})}, "bias [4] must be [6]"},
      {"layout=nhwc", {x, weights}, "x [1,4,5,5] (nhwc)"},
      {"weights_layout=1hwo", {x, weights}, "weights_layout is 1hwo"},
      {"weights_layout=ohwi", {x, weights}, "weights [6,4,3,3] (ohwi) read 3 channels"},
      {"groups=0", {x, weights}, "groups is 0"},
      {"groups=3", {x, weights}, "does not divide the 4 channels"},
      {"groups=4", {x, f32({6, 1, 3, 3})}, "does not divide the 6 filters"},
      {"stride=0,1", {x, weights}, "stride [0,1]"},
      {"dilation=1,9223372036854775807", {x, weights}, "overflows"},
      {"pad=1,1,1,1 auto_pad=same_upper", {x, weights}, "excludes pad"},
      {"pad_mode=wrap", {x, weights}, "pad_mode is wrap"},
      {"y_scale=1", {x, weights}, "only if x is quantized"},
      {"", {u8(x.shape), u8(weights.shape)}, "y_scale is required"},
      {"y_scale=1", {u8({3641, 3, 3}), u8({1, 3641, 3, 3})}, "32769 products"},
  };
}

}  // namespace

void AddConvCases(CaseTable& table) {
  for (const ConvKind& kind : AllConvKinds()) AddConvKind(kind, table);
  table.refusals.emplace("conv", ConvRefusals());
}

}  // namespace opserve::testing
