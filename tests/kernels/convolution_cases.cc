#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "tests/kernels/cases.h"

namespace opserve::testing {
namespace {

using enum DType;
using enum Layout;

// What decides the program of any convolution.
struct Kind {
  DType x;
  DType weights;
  Layout layout;

  std::string name() const {
    return absl::StrCat(Name(x), IsFloat(x) ? "" : Name(weights), "_", Name(layout));
  }
};

constexpr std::array<std::array<DType, 2>, 8> kTypes{{{kF32, kF32},
                                                      {kF16, kF16},
                                                      {kU8, kS8},
                                                      {kBF16, kBF16},
                                                      {kF64, kF64},
                                                      {kU8, kU8},
                                                      {kS8, kS8},
                                                      {kS8, kU8}}};

// A square window with a program of its own, or with size 0 any other window.
struct Window {
  const char* name;
  int64_t size;
  int64_t stride = 1;
  int64_t dilation = 1;
  bool partial = false;  // Some rows or columns of taps are left out.
};

constexpr std::array<Window, 13> kWindows{{{"3x3", 3},
                                           {"other", 0},
                                           {"3x3s2", 3, 2},
                                           {"5x5", 5},
                                           {"1x1", 1},
                                           {"3x3d2", 3, 1, 2},
                                           {"5x5s2", 5, 2},
                                           {"3x3s3", 3, 3},
                                           {"7x7", 7},
                                           {"7x7s2", 7, 2},
                                           {"within5x5", 5, 1, 1, true},
                                           {"within3x3s2", 3, 2, 1, true},
                                           {"within7x7", 7, 1, 1, true}}};

Activation DrawActivation(Draw& draw) {
  return draw.OneIn(2) ? Activation::kNone : static_cast<Activation>(draw.Int(1, 3));
}

// `size` is batch, channels, height and width.
Case DrawPictures(Draw& draw, Kind kind, Shape size) {
  if (kind.layout == kNhwc) std::rotate(size.begin() + 1, size.begin() + 2, size.end());
  if (size[0] == 1 && draw.OneIn(4)) size.erase(size.begin());
  if (!IsFloat(kind.x)) return draw.Unary({}, {kind.x, size, draw.PerTensor(kind.x)}, {});
  return draw.Unary({}, {kind.x, size}, {-4, 4, draw.OneIn(6) ? 0.02 : 0});
}

// Appends weights and perhaps a bias, and gives a quantization that fits their results.
Quantization AddFilters(Draw& draw, Kind kind, const Quantization& x, Shape shape,
                        int64_t filter_axis, reference::Inputs& inputs) {
  TensorSpec weights{kind.weights, std::move(shape)};
  const int64_t filters = weights.shape[filter_axis];
  const bool biased = !draw.OneIn(3);
  if (IsFloat(kind.x)) {
    inputs.emplace_back(draw.Values(weights, {.special = draw.OneIn(12) ? 0.05 : 0}));
    inputs.push_back(biased ? std::optional(draw.Values({kind.x, {filters}})) : std::nullopt);
    return {};
  }
  const int64_t taps = weights.elements() / filters;
  // Real results of about 4 meet the bounds of every activation.
  const double spread = 1e4 * std::sqrt(static_cast<double>(taps));
  weights.quantization =
      draw.OneIn(2) ? draw.PerAxis(weights, filter_axis) : draw.PerTensor(kind.weights);
  if (draw.OneIn(2)) std::ranges::fill(weights.quantization.zero_point, 0);
  for (float& scale : weights.quantization.scale) {
    scale = static_cast<float>(draw.Uniform(2, 4) / spread / x.scale[0]);
  }
  inputs.emplace_back(draw.Values(weights));
  const Tensor bias = draw.Values({kS32, {filters}}, {-spread, spread, 0.1});
  inputs.push_back(biased ? std::optional(bias) : std::nullopt);
  const auto y_scale = static_cast<float>(draw.Uniform(0.03, 0.3));
  return {{y_scale}, {MinOf(kind.x) + draw.Int(64, 192)}};
}

// Chooses the border, and lengthens `pixels` until the window fits.
void DrawBorder(Draw& draw, const Shape& taps, Shape& pixels, DepthwiseConvOptions& options) {
  if (draw.OneIn(3)) {
    options.auto_pad = draw.Pick({AutoPad::kSameUpper, AutoPad::kSameLower});
    return;
  }
  options.ceil_mode = draw.OneIn(4);
  const bool centred = draw.OneIn(2);
  for (const size_t axis : {0, 1}) {
    const int64_t span = (taps[axis] - 1) * options.dilation[axis] + 1;
    int64_t reach = 0;
    for (const size_t side : {2 * axis, 2 * axis + 1}) {
      options.pad[side] = centred ? span / 2 : draw.OneIn(3) ? 0 : draw.Int(0, span + 1);
      reach += options.pad[side];
    }
    pixels[axis] = std::max(pixels[axis], span - reach);
  }
}

// `lengths`, if given, are the channels, the height and the width.
Case DrawDepthwise(Draw& draw, Kind kind, Window window, bool zero_border, Shape lengths = {}) {
  DepthwiseConvOptions options{.layout = kind.layout,
                               .stride = {window.stride, window.stride},
                               .dilation = {window.dilation, window.dilation},
                               .activation = DrawActivation(draw)};
  Shape taps{window.size, window.size};
  if (window.size == 0) {
    taps = {draw.Int(1, 5), draw.Pick({2, 4, 6, 9})};
    if (draw.OneIn(2)) std::swap(taps[0], taps[1]);
    options.stride = {draw.Int(1, 4), draw.Int(1, 4)};
    options.dilation = {draw.Int(1, 3), draw.Int(1, 3)};
  }
  if (window.partial) {
    taps = {window.size - 1, window.size - draw.Int(0, window.size > 3 ? 2 : 1)};
    if (draw.OneIn(2)) std::swap(taps[0], taps[1]);
  }
  if (!zero_border) options.pad_mode = draw.Pick({PadMode::kEdge, PadMode::kReflect});

  const int64_t n = draw.OneIn(30) ? 0 : draw.Pick({1, 1, 2, 3});
  const int64_t multiplier = lengths.empty() && draw.OneIn(3) ? draw.Int(2, 9) : 1;
  if (lengths.empty()) {
    const int64_t budget = draw.Budget() * options.stride[0] / multiplier;
    const int64_t channels = draw.OneIn(3) ? draw.Pick({1, 3}) : draw.Length(budget / 30 + 8);
    lengths = draw.Lengths(2, std::max<int64_t>(budget / channels, 30));
    lengths.insert(lengths.begin(), channels);
  }
  Shape pixels{lengths[1], lengths[2]};
  DrawBorder(draw, taps, pixels, options);
  Case drawn = DrawPictures(draw, kind, {n, lengths[0], pixels[0], pixels[1]});

  bool oihw = kind.layout == kNchw;
  if (draw.OneIn(3)) {
    oihw = draw.OneIn(2);
    options.weights_layout = oihw ? WeightsLayout::kOihw : WeightsLayout::k1hwo;
  }
  const int64_t filters = lengths[0] * multiplier;
  Shape shape = oihw ? Shape{filters, taps[0], taps[1]} : Shape{taps[0], taps[1], filters};
  if (!draw.OneIn(4)) shape.insert(shape.begin() + (oihw ? 1 : 0), 1);
  const Quantization y = AddFilters(draw, kind, drawn.inputs[0]->spec.quantization, shape,
                                    oihw ? 0 : std::ssize(shape) - 1, drawn.inputs);
  options.y_scale = y.scale;
  options.y_zero_point = y.zero_point;
  drawn.operation = options;
  return drawn;
}

// `lengths` are the input channels, the output channels, the height and the width.
Case DrawPointwise(Draw& draw, Kind kind, const Shape& lengths) {
  const int64_t n = draw.OneIn(30) ? 0 : draw.Pick({1, 1, 2, 3});
  Case drawn = DrawPictures(draw, kind, {n, lengths[0], lengths[2], lengths[3]});
  TensorSpec& x = drawn.inputs[0]->spec;
  if (draw.OneIn(5)) x.shape = {x.elements() / lengths[0], lengths[0]};
  const Quantization y = AddFilters(draw, kind, Quantization(x.quantization),
                                    {lengths[1], lengths[0]}, 0, drawn.inputs);
  drawn.operation = PointwiseConvOptions{kind.layout, DrawActivation(draw), y.scale, y.zero_point};
  return drawn;
}

Case DrawSeparable(Draw& draw, Kind kind, Window window) {
  Case drawn = DrawDepthwise(draw, kind, window, true);
  const auto first = std::get<DepthwiseConvOptions>(drawn.operation);
  const TensorSpec& weights = drawn.inputs[1]->spec;
  const int64_t filters = weights.elements() / (window.size * window.size);
  const Quantization y =
      AddFilters(draw, kind, {first.y_scale},
                 {draw.Length(std::min<int64_t>(filters, 16) + 2), filters}, 0, drawn.inputs);
  drawn.operation = SeparableConvOptions{
      first.layout,   first.weights_layout, first.stride,    first.dilation,   first.pad,
      first.auto_pad, first.pad_mode,       first.ceil_mode, first.activation, DrawActivation(draw),
      first.y_scale,  first.y_zero_point,   y.scale,         y.zero_point};
  return drawn;
}

// Every product is nearly as large as can be, so their sum passes 32 bits.
Case DrawDeepPointwise(Draw& draw, Kind kind) {
  const int64_t channels = draw.Pick({34'001, 70'003});
  const auto extreme = [&](DType type, Shape shape) {
    return draw.Values({type, std::move(shape), {{1}, {MinOf(type)}}},
                       {.low = static_cast<double>(MaxOf(type) - 2)});
  };
  const Shape x = kind.layout == kNchw ? Shape{channels, 1, 5} : Shape{1, 5, channels};
  return {PointwiseConvOptions{kind.layout, Activation::kNone, {4e7}, {MinOf(kind.x)}},
          {extreme(kind.x, x), extreme(kind.weights, {3, channels})}};
}

void AddFamilies(Kind kind, size_t type_index, std::vector<Family>& families) {
  const bool f32 = kind.x == kF32;
  const size_t turn = 2 * type_index + static_cast<size_t>(kind.layout);
  for (size_t index = 0; index < kWindows.size(); ++index) {
    for (const bool zero : {true, false}) {
      const bool covering = f32 ? (zero && index <= 10) || index < 2
                                : (index == 0 && zero && type_index < 3) ||
                                      (index == turn % 7 && zero == (turn % 3 != 0));
      families.push_back(
          {absl::StrCat("depthwise_", kind.name(), "_", kWindows[index].name,
                        zero ? "" : "_border"),
           covering, [=](Draw& draw) { return DrawDepthwise(draw, kind, kWindows[index], zero); }});
    }
  }
  families.push_back(
      {"pointwise_" + kind.name(), type_index < 3 || turn % 4 % 3 == 0,
       [=](Draw& draw) { return DrawPointwise(draw, kind, draw.Lengths(4, 30 * draw.Budget())); }});
  families.push_back({"separable_" + kind.name(), type_index < 3,
                      [=](Draw& draw) { return DrawSeparable(draw, kind, kWindows[0]); }});

  const auto add_large = [&](const std::string& name, bool covering, auto draw_case) {
    families.push_back({name, covering, draw_case, true});
  };
  add_large("depthwise_" + kind.name() + "_layer", type_index < 3, [=](Draw& draw) {
    const Shape lengths = draw.Pick<Shape>({{32, 112, 112}, {512, 14, 14}, {3, 270, 1030}});
    return DrawDepthwise(draw, kind, kWindows[0], true, lengths);
  });
  add_large("depthwise_" + kind.name() + "_4096_taps", f32, [=](Draw& draw) {
    return DrawDepthwise(draw, kind, {"", 64, 16}, true, {3, 65, 70});
  });
  add_large("pointwise_" + kind.name() + "_layer", type_index < 3, [=](Draw& draw) {
    return DrawPointwise(
        draw, kind, draw.Pick<Shape>({{27, 32, 112, 112}, {520, 260, 14, 14}, {1024, 1000, 1, 1}}));
  });
  if (IsFloat(kind.x)) return;
  add_large("pointwise_" + kind.name() + "_deep", type_index < 3,
            [=](Draw& draw) { return DrawDeepPointwise(draw, kind); });
}

}  // namespace

std::vector<Family> ConvolutionFamilies() {
  std::vector<Family> families;
  for (size_t index = 0; index < kTypes.size(); ++index) {
    for (const Layout layout : {kNchw, kNhwc}) {
      AddFamilies({kTypes[index][0], kTypes[index][1], layout}, index, families);
    }
  }
  return families;
}

}  // namespace opserve::testing
