// Separable convolutions, on programs that the two stages have by themselves.

#include "selftest/convolution_cases.h"

namespace opserve::testing {
namespace {

using enum DType;

Case DrawSeparable(Draw& draw, ConvKind kind, Window window) {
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

void AddSeparableKind(ConvKind kind, CaseTable& table) {
  table.families.push_back({"separable_" + kind.name(), kind.rarity < 3, [=](Draw& draw) {
                              return DrawSeparable(draw, kind, {"3x3", 3});
                            }});

  if (kind.x != kF32) return;
  // The channels, the pixels and the filters.
  const auto separable = [=](Draw& draw, const Shape& n) {
    Case drawn = ExactPicture(draw, kind, {n[0], 1, n[1]});
    drawn.inputs.insert(drawn.inputs.end(), {ExactFilters(draw, kind, {n[0], 3, 3}), std::nullopt,
                                             ExactFilters(draw, kind, {n[2], n[0]})});
    drawn.operation = SeparableConvOptions{
        .layout = kind.layout, .weights_layout = WeightsLayout::kOihw, .pad = {1, 1, 1, 1}};
    return drawn;
  };
  table.sweeps.push_back(
      {"separable_" + kind.name(), {kPastTwoVectors, kPastTwoVectors, 2}, separable});
}

}  // namespace

void AddSeparableCases(CaseTable& table) {
  for (const ConvKind& kind : AllConvKinds()) AddSeparableKind(kind, table);
  const TensorSpec ones{kF32, {1, 1, 1, 1}};
  const Operands operands{ones, ones, std::nullopt, TensorSpec{kF32, {1, 1}}};
  table.refusals.insert(
      {"separable_conv", {{"weights_layout=ohwi", operands, "weights_layout is ohwi"}}});
}

}  // namespace opserve::testing
