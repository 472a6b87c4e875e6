// Depthwise convolutions of every type, layout and window.

#include "selftest/convolution_cases.h"

namespace opserve::testing {
namespace {

using enum DType;

constexpr std::array<Window, 14> kWindows{{{"3x3", 3},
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
                                           {"within7x7", 7, 1, 1, true},
                                           {"4x4", 4}}};

// Few channels, in many tiny pictures or in rows too long for one group.
Shape DrawOddSize(Draw& draw) {
  const int64_t channels = draw.Int(1, 7), width = draw.Int(1, draw.OneIn(2) ? 12 : 700);
  const int64_t rows = std::max<int64_t>(4 * draw.Budget() / (channels * width), 1);
  const int64_t height = draw.Int(1, std::min<int64_t>(rows, 30));
  return {rows / height, channels, height, width};
}

void AddOddFamilies(ConvKind kind, CaseTable& table) {
  const auto add = [&](Window window, bool zero, bool covering) {
    table.families.push_back(
        {absl::StrCat("depthwise_", kind.name(), "_odd_", window.name, zero ? "" : "_border"),
         covering,
         [=](Draw& draw) { return DrawDepthwise(draw, kind, window, zero, DrawOddSize(draw)); }});
  };
  const bool nhwc = kind.layout == Layout::kNhwc;
  add(kWindows[0], true, kind.rarity < 3);
  add(kWindows[0], false, kind.rarity == 0);
  add(kWindows[2], false, nhwc && kind.rarity == 1);
  add(kWindows[11], true, nhwc && kind.rarity == 2);
}

void AddDepthwiseKind(ConvKind kind, CaseTable& table) {
  const bool f32 = kind.x == kF32;
  for (size_t index = 0; index < kWindows.size(); ++index) {
    for (const bool zero : {true, false}) {
      const bool covering = f32 ? (zero && (index <= 10 || index == 13)) || index < 2
                                : (index == 0 && zero && kind.rarity < 3) ||
                                      (index == kind.turn() % 7 && zero == (kind.turn() % 3 != 0));
      table.families.push_back(
          {absl::StrCat("depthwise_", kind.name(), "_", kWindows[index].name,
                        zero ? "" : "_border"),
           covering, [=](Draw& draw) { return DrawDepthwise(draw, kind, kWindows[index], zero); }});
    }
  }
  table.families.push_back({"depthwise_" + kind.name() + "_layer", kind.rarity < 3,
                            [=](Draw& draw) {
                              const Shape size = draw.Pick<Shape>(
                                  {{1, 32, 112, 112}, {3, 512, 14, 14}, {2, 3, 270, 1030}});
                              return DrawDepthwise(draw, kind, kWindows[0], true, size);
                            },
                            true});
  AddOddFamilies(kind, table);
  table.families.push_back({"depthwise_" + kind.name() + "_4096_taps", f32,
                            [=](Draw& draw) {
                              return DrawDepthwise(draw, kind, {"", 64, 16}, true, {2, 3, 65, 70});
                            },
                            true});
  if (!kind.swept()) return;
  for (size_t index = 0; index < kWindows.size(); ++index) {
    const Window& window = kWindows[index];
    const auto depthwise = [=](Draw& draw, const Shape& size) {
      Case drawn = ExactPicture(draw, kind, size);
      const Shape taps = window.size > 0
                             ? Shape{window.size - (window.partial ? 1 : 0), window.size}
                             : Shape{1, 2};
      drawn.inputs.emplace_back(ExactFilters(draw, kind, {size[0], taps[0], taps[1]}));
      drawn.operation =
          ExactOutput(kind, DepthwiseConvOptions{.weights_layout = WeightsLayout::kOihw,
                                                 .stride = {window.stride, window.stride},
                                                 .dilation = {window.dilation, window.dilation},
                                                 .auto_pad = AutoPad::kSameUpper});
      return drawn;
    };
    table.sweeps.push_back({absl::StrCat("depthwise_", kind.name(), "_", window.name),
                            Shape(3, kPastTwoVectors), depthwise,
                            index < (IsFloat(kind.x) ? 3 : 1)});
  }
}

}  // namespace

Case DrawDepthwise(Draw& draw, ConvKind kind, Window window, bool zero_border, Shape size) {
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

  int64_t multiplier = 1;
  if (size.empty()) {
    const int64_t n = draw.OneIn(30) ? 0 : draw.Pick({1, 1, 2, 3});
    if (draw.OneIn(3)) multiplier = draw.Pick({2, 3, 4, 5, 6, 7, 8, 9, 16, 32});
    const int64_t budget = draw.Budget() * options.stride[0] / multiplier;
    const int64_t channels = draw.OneIn(3) ? draw.Pick({1, 3}) : draw.Length(budget / 30 + 8);
    size = draw.Lengths(2, std::max<int64_t>(budget / channels, 30));
    size.insert(size.begin(), {n, channels});
  }
  Shape pixels{size[2], size[3]};
  DrawBorder(draw, taps, pixels, options);
  Case drawn = DrawPictures(draw, kind, {size[0], size[1], pixels[0], pixels[1]});

  bool oihw = kind.layout == Layout::kNchw;
  if (draw.OneIn(3)) {
    oihw = draw.OneIn(2);
    options.weights_layout = oihw ? WeightsLayout::kOihw : WeightsLayout::k1hwo;
  }
  const int64_t filters = size[1] * multiplier;
  Shape shape = oihw ? Shape{filters, taps[0], taps[1]} : Shape{taps[0], taps[1], filters};
  if (!draw.OneIn(4)) shape.insert(shape.begin() + (oihw ? 1 : 0), 1);
  const Quantization y = AddFilters(draw, kind, drawn.inputs[0]->spec.quantization, shape,
                                    oihw ? 0 : std::ssize(shape) - 1, drawn.inputs);
  options.y_scale = y.scale;
  options.y_zero_point = y.zero_point;
  drawn.operation = options;
  return drawn;
}

void AddDepthwiseCases(CaseTable& table) {
  for (const ConvKind& kind : AllConvKinds()) AddDepthwiseKind(kind, table);
  const TensorSpec ones{kF32, {1, 1, 1, 1}};
  table.refusals.insert(
      {"depthwise_conv", {{"weights_layout=ohwi", {ones, ones}, "weights_layout is ohwi"}}});
}

}  // namespace opserve::testing
