// Softmaxes of every float type, along rows and columns of every length.

#include "selftest/cases.h"

#include "absl/strings/str_cat.h"

namespace opserve::testing {
namespace {

using enum DType;

// Scores that are close, far apart, or too large for exp() in either direction.
reference::RandomValues DrawScores(Draw& draw) {
  return draw.Pick<reference::RandomValues>({{-1, 1}, {-60, 60}, {990, 1000}, {-1000, -990}});
}

Case DrawSoftmax(Draw& draw, DType type) {
  Shape shape = draw.AnyShape();
  if (shape.empty()) shape = {1};
  const int64_t rank = std::ssize(shape);
  const int64_t axis = draw.OneIn(3) ? -1 : draw.Spell(draw.Int(0, rank - 1), rank);
  reference::RandomValues values = DrawScores(draw);
  if (draw.OneIn(3)) values.special = draw.Pick({0.01, 0.3});
  return draw.Unary(SoftmaxOptions{axis}, {type, shape}, values);
}

// Lines next to the lengths at which either kernel shape cuts them into pieces.
Case DrawSoftmaxInPieces(Draw& draw, DType type) {
  Shape shape = draw.Pick<Shape>(
      {{2, 4080, 1}, {1, 4096, 1}, {1, 16384, 1}, {2, 256, 3}, {1, 512, 17}, {1, 4096, 3}});
  shape[1] += draw.Int(-1, 1);
  return draw.Unary(SoftmaxOptions{1}, {type, shape}, DrawScores(draw));
}

}  // namespace

void AddSoftmaxCases(CaseTable& table) {
  for (const DType type : {kF16, kBF16, kF32, kF64}) {
    const std::string name = absl::StrCat("softmax_", Name(type));
    table.families.push_back({name, true, [=](Draw& draw) { return DrawSoftmax(draw, type); }});
    table.families.push_back({name + "_pieces", type != kBF16,
                              [=](Draw& draw) { return DrawSoftmaxInPieces(draw, type); }});
  }
  const std::map<std::string, Shape> large{{"long_row", {1, 500'009, 1}},
                                           {"long_columns", {1, 50'021, 3}},
                                           {"many_columns", {2, 1031, 67}},
                                           {"short_rows", {30'011, 3, 1}}};
  for (const auto& named : large) {
    const auto draw_large = [shape = named.second](Draw& draw) {
      return draw.Unary(SoftmaxOptions{1}, {kF32, shape}, DrawScores(draw));
    };
    table.families.push_back({"softmax_f32_" + named.first, true, draw_large, true});
  }
  const auto middle_axis = [](Draw& draw, const Shape& lengths) {
    return draw.Unary(SoftmaxOptions{1}, {kF32, lengths}, kExact);
  };
  table.sweeps.push_back({"softmax_f32", {2, 33, 18}, middle_axis});

  const TensorSpec x{kF32, {2, 3}};
  table.refusals.emplace("softmax",
                         std::vector<Refusal>{
                             {"axis=2", {x}, "axis is 2; for x [2,3] it must be from -2 to 1"},
                             {"axis=-3", {x}, "axis is -3"},
                             {"axis=-9223372036854775808", {x}, "axis is"},
                             {"", {TensorSpec{kF32, {}}}, "x has rank 0"},
                             {"", {TensorSpec{kS32, {2}}}, "x is s32; convert"},
                             {"", {TensorSpec{kU8, {2}, {{0.5}}}}, "x is u8; convert"},
                         });
}

}  // namespace opserve::testing
