// Sums and products of every type, with every way to broadcast.

#include "selftest/cases.h"

#include "absl/strings/str_cat.h"

namespace opserve::testing {
namespace {

using enum DType;

Operation DrawAddOrMul(Draw& draw) {
  using enum Activation;
  const ArithmeticOptions options{draw.Pick({kNone, kNone, kNone, kRelu, kRelu1, kRelu6})};
  return draw.OneIn(2) ? Operation(AddOptions{options}) : Operation(MulOptions{options});
}

// The operands come in either order, and a batch may have only one of either.
Case ArithmeticCase(Draw& draw, Operation operation, DType type, Shape x, Shape other,
                    const reference::RandomValues& values) {
  if (draw.OneIn(3)) std::swap(x, other);
  return {
      std::move(operation),
      {draw.Values({type, std::move(x)}, values), draw.Values({type, std::move(other)}, values)},
      values,
      values,
      draw.Pick<std::vector<size_t>>({{}, {}, {0}, {1}})};
}

// Operands that broadcast to at most `y`.
Case DrawArithmetic(Draw& draw, DType type, const Shape& y) {
  const auto broadcast = [&] {
    Shape shape(y.begin() + (draw.OneIn(3) ? draw.Int(0, std::ssize(y)) : 0), y.end());
    for (int64_t& length : shape) length = draw.OneIn(2) ? 1 : length;
    return shape;
  };
  const Shape x = draw.OneIn(4) ? broadcast() : y;
  const Shape other = draw.OneIn(4) ? y : broadcast();
  reference::RandomValues values{.special = draw.Pick({0.0, 0.3})};
  if (IsFloat(type) || draw.OneIn(2)) values = {-5, 5, values.special};
  return ArithmeticCase(draw, DrawAddOrMul(draw), type, x, other, values);
}

// No two axes merge.
Case DrawAlternating(Draw& draw) {
  Shape x, other;
  for (int64_t axis = draw.Int(4, kMaxRank); axis > 0; --axis) {
    x.push_back(axis % 2 == 0 ? 1 : draw.Int(2, 3));
    other.push_back(axis % 2 == 0 ? 2 : 1);
  }
  return ArithmeticCase(draw, DrawAddOrMul(draw), kF32, x, other, {});
}

// Each of the three axes is broadcast or not.
Sweep ArithmeticSweep(const char* name, const Operation& operation, DType type, Shape most) {
  return {name, std::move(most), [=](Draw& draw, const Shape& lengths) {
            Shape other = lengths;
            for (int64_t& length : other) length = draw.OneIn(2) ? 1 : length;
            return ArithmeticCase(draw, operation, type, lengths, other, kExact);
          }};
}

std::vector<Refusal> ArithmeticRefusals() {
  const auto f32 = [](Shape shape) { return TensorSpec{kF32, std::move(shape)}; };
  const TensorSpec plain{kU8, {2}}, quantized{kU8, {2}, {{0.5}}}, flags{kBool, {2}};
  return {{"", {f32({2})}, "other is required"},
          {"", {f32({2}), TensorSpec{kF64, {2}}}, "other is f64, but x is f32"},
          {"", {f32({2, 3}), f32({2})}, "on axis -1 their lengths are 3 and 2"},
          {"", {f32({0, 3}), f32({2, 1})}, "on axis -2 their lengths are 0 and 2"},
          {"", {f32({4'000'000'000, 1}), f32({4'000'000'000})}, "y "},
          {"", {flags, flags}, "x is bool"},
          {"", {quantized, quantized}, "x is quantized (x_scale); convert"},
          {"", {plain, quantized}, "other is quantized (other_scale); convert"}};
}

}  // namespace

void AddArithmeticCases(CaseTable& table) {
  for (const DType type : kAllTypes) {
    if (type == kBool) continue;
    table.families.push_back({absl::StrCat("arithmetic_", Name(type)), true, [=](Draw& draw) {
                                return DrawArithmetic(draw, type, draw.AnyShape());
                              }});
  }
  table.families.push_back({"arithmetic_f32_alternating", true, DrawAlternating});
  const auto draw_number = [](Draw& draw) {
    return ArithmeticCase(draw, DrawAddOrMul(draw), kF32, draw.Lengths(4, draw.Budget()), {}, {});
  };
  table.families.push_back({"arithmetic_f32_number", true, draw_number});
  for (const DType type : {kF32, kU8}) {
    const auto draw_large = [=](Draw& draw) {
      return DrawArithmetic(draw, type, draw.Pick<Shape>({{2, 512, 14, 14}, {224, 225, 3}}));
    };
    table.families.push_back(
        {absl::StrCat("arithmetic_", Name(type), "_large"), true, draw_large, true});
  }
  table.sweeps.push_back(ArithmeticSweep("add_f32", AddOptions{}, kF32, {3, 9, kPastTwoVectors}));
  table.sweeps.push_back(ArithmeticSweep("mul_u8", MulOptions{}, kU8, {3, 5, kPastTwoByteVectors}));
  for (const char* name : {"add", "mul"}) table.refusals.emplace(name, ArithmeticRefusals());
}

}  // namespace opserve::testing
