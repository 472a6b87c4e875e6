#include "selftest/convolution_cases.h"

#include <cmath>

#include "kernels/operators.h"
#include "selftest/rig.h"

namespace opserve::testing {

using enum DType;
using enum Layout;

std::vector<ConvKind> AllConvKinds() {
  constexpr std::array<std::array<DType, 2>, 8> kTypes{{{kF32, kF32},
                                                        {kF16, kF16},
                                                        {kU8, kS8},
                                                        {kBF16, kBF16},
                                                        {kF64, kF64},
                                                        {kU8, kU8},
                                                        {kS8, kS8},
                                                        {kS8, kU8}}};

  std::vector<ConvKind> kinds;
  for (size_t rarity = 0; rarity < kTypes.size(); ++rarity) {
    for (const Layout layout : {kNchw, kNhwc})
      kinds.push_back({kTypes[rarity][0], kTypes[rarity][1], layout, rarity});
  }
  return kinds;
}

Activation DrawActivation(Draw& draw) {
  return draw.OneIn(2) ? Activation::kNone : static_cast<Activation>(draw.Int(1, 3));
}

Case DrawPictures(Draw& draw, ConvKind kind, Shape size) {
  if (kind.layout == kNhwc) std::rotate(size.begin() + 1, size.begin() + 2, size.end());
  if (size[0] == 1 && draw.OneIn(4)) size.erase(size.begin());
  if (!IsFloat(kind.x)) return draw.Unary({}, {kind.x, size, draw.PerTensor(kind.x)}, {});
  return draw.Unary({}, {kind.x, size}, {-4, 4, draw.OneIn(6) ? 0.02 : 0});
}

Quantization AddFilters(Draw& draw, ConvKind kind, const Quantization& x, Shape shape,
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

Case WithEpilogue(Draw& draw, Case drawn) {
  drawn.inputs.resize(InfoOf(drawn.operation).operands.size());
  drawn.other_values = {-4, 4, draw.OneIn(3) ? 0.2 : 0};
  const TensorSpec y = OutputOf(drawn.operation, OperandsOf(drawn.inputs)).value();
  drawn.inputs.emplace_back(draw.Values(y, drawn.other_values));
  drawn.epilogue = {draw.Pick({Epilogue::Kind::kAdd, Epilogue::Kind::kMul}), DrawActivation(draw)};
  return drawn;
}

Case ExactPicture(Draw& draw, ConvKind kind, Shape size) {
  if (kind.layout == kNhwc) std::rotate(size.begin(), size.begin() + 1, size.end());
  const Quantization q = IsFloat(kind.x) ? Quantization{} : Quantization{{1}, {4}};
  return draw.Unary({}, {kind.x, std::move(size), q}, kExact);
}

Tensor ExactFilters(Draw& draw, ConvKind kind, Shape shape) {
  const Quantization q = IsFloat(kind.x) ? Quantization{} : Quantization{{1}, {0}};
  return draw.Values({kind.weights, std::move(shape), q}, {.low = -3, .high = 3, .whole = true});
}

}  // namespace opserve::testing
