#include "selftest/cases.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace opserve::testing {
namespace {

using enum DType;

enum class Scaling { kPlain, kTensor, kAxis };
using enum Scaling;

struct Side {
  DType type;
  Scaling scaling = kPlain;

  std::string name() const {
    return absl::StrCat(Name(type), scaling == kPlain ? "" : scaling == kTensor ? "q" : "qaxis");
  }
  bool operator==(const Side&) const = default;
};

// Common conversions, those where rounding twice would show, and each kind of quantized one.
bool IsChosen(Side x, Side y) {
  constexpr std::array<std::array<Side, 2>, 24> kChosen{{
      {{{kU8}, {kS8}}},
      {{{kS16}, {kU64}}},
      {{{kU8}, {kF32}}},
      {{{kF32}, {kF16}}},
      {{{kF16}, {kF32}}},
      {{{kF32}, {kBF16}}},
      {{{kF32}, {kS32}}},
      {{{kF32}, {kS64}}},
      {{{kF64}, {kF16}}},
      {{{kF64}, {kBF16}}},
      {{{kS64}, {kBF16}}},
      {{{kU64}, {kF32}}},
      {{{kS64}, {kU8}}},
      {{{kF32}, {kU8, kTensor}}},
      {{{kF16}, {kS8, kAxis}}},
      {{{kF64}, {kS32, kTensor}}},
      {{{kS32}, {kS16, kTensor}}},
      {{{kU8, kTensor}, {kF32}}},
      {{{kS8, kAxis}, {kF16}}},
      {{{kS32, kTensor}, {kF64}}},
      {{{kU16, kTensor}, {kS8}}},
      {{{kS8, kTensor}, {kU8, kTensor}}},
      {{{kS8, kAxis}, {kU8, kAxis}}},
      {{{kS32, kTensor}, {kS32, kTensor}}},
  }};
  return std::ranges::count(kChosen, std::array{x, y}) > 0;
}

bool IsCovering(Side x, Side y) {
  const int distance = (static_cast<int>(y.type) - static_cast<int>(x.type) + 13) % 13;
  const bool plain = x.scaling == kPlain && y.scaling == kPlain;
  return IsChosen(x, y) || (plain && distance == 7);
}

Quantization DrawQuantization(Draw& draw, Side side, const Shape& shape) {
  if (side.scaling == kPlain) return {};
  Quantization quantization =
      side.scaling == kTensor
          ? draw.PerTensor(side.type)
          : draw.PerAxis({side.type, shape}, draw.Int(0, std::ssize(shape) - 1));
  if (draw.OneIn(6)) quantization.scale[0] *= -1;
  return quantization;
}

Case DrawConvert(Draw& draw, Side from, Side to) {
  const bool per_axis = from.scaling == kAxis || to.scaling == kAxis;
  TensorSpec x{from.type, per_axis ? draw.Lengths(draw.Int(1, 4), draw.Budget()) : draw.AnyShape()};
  x.quantization = DrawQuantization(draw, from, x.shape);
  Quantization y = DrawQuantization(draw, to, x.shape);
  if (x.quantized() && from.scaling == to.scaling && draw.OneIn(2)) {
    y = {x.quantization.scale, {draw.ZeroPoint(to.type)}, x.quantization.axis};
  } else if (x.quantized()) {
    // Keeps the ties, while no scale equals one of x's.
    for (float& scale : y.scale) scale *= 3;
  }

  ConvertOptions options{
      .y_dtype = to.type, .y_scale = y.scale, .y_zero_point = y.zero_point, .y_axis = y.axis};
  if (IsInteger(to.type) && to.scaling == kPlain) {
    if (IsFloat(from.type) || x.quantized()) {
      options.rounding = draw.Pick({Rounding::kTruncate, Rounding::kNearestEven});
    } else if (IsInteger(from.type)) {
      options.overflow = draw.Pick({Overflow::kSaturate, Overflow::kWrap});
      const int bits = 8 * std::max(SizeOf(from.type), SizeOf(to.type));
      if (draw.OneIn(2)) options.shift = draw.OneIn(4) ? bits - 1 : draw.Int(1, bits - 1);
    }
  }
  if (draw.OneIn(3)) return draw.Unary(options, x, {.special = 0.5});
  const double range = draw.Pick({3, 300, 70000});
  return draw.Unary(options, x, {-range, range, 0.5});
}

std::vector<Family> ConvertFamilies() {
  std::vector<Side> sides;
  for (const DType type : kAllTypes) {
    sides.push_back({type});
    if (IsQuantizable(type)) sides.insert(sides.end(), {{type, kTensor}, {type, kAxis}});
  }
  std::vector<Family> families;
  for (const Side x : sides) {
    for (const Side y : sides) {
      families.push_back({absl::StrCat("convert_", x.name(), "_", y.name()), IsCovering(x, y),
                          [=](Draw& draw) { return DrawConvert(draw, x, y); }});
    }
  }
  const auto draw_long = [](Draw& draw) {
    return draw.Unary(ConvertOptions{kF32}, {kU8, {draw.Int(3'000'000, 5'000'000)}}, {});
  };
  families.push_back({"convert_long", true, draw_long, true});
  return families;
}

std::vector<Sweep> ConvertSweeps() {
  std::vector<Sweep> sweeps;
  for (const auto& [x, y] : std::initializer_list<std::pair<Side, Side>>{
           {{kU8}, {kF32}}, {{kF32}, {kF16}}, {{kF16}, {kS8, kAxis}}, {{kS8, kAxis}, {kF16}}}) {
    const auto make = [x = x, y = y](Draw& draw, const Shape& lengths) {
      const Quantization to = DrawQuantization(draw, y, lengths);
      const ConvertOptions options{
          .y_dtype = y.type, .y_scale = to.scale, .y_zero_point = to.zero_point, .y_axis = to.axis};
      return draw.Unary(options, {x.type, lengths, DrawQuantization(draw, x, lengths)}, kExact);
    };
    sweeps.push_back({absl::StrCat("convert_", x.name(), "_", y.name()),
                      {kPastTwoVectors, kPastTwoByteVectors},
                      make});
  }
  return sweeps;
}

}  // namespace

void AddConvertCases(CaseTable& table) {
  std::ranges::move(ConvertFamilies(), std::back_inserter(table.families));
  std::ranges::move(ConvertSweeps(), std::back_inserter(table.sweeps));
}

}  // namespace opserve::testing
