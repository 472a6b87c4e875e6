// Concatenations of every element size, with parts that are empty or common to a batch.

#include "absl/strings/str_cat.h"
#include "selftest/movable.h"

namespace opserve::testing {
namespace {

using enum DType;

// The parts are like `x`, with these lengths along `axis`.
Case ConcatOf(Draw& draw, TensorSpec x, int axis, const Shape& lengths) {
  Case drawn{ConcatOptions{.axis = draw.Spell(axis, x.rank())}, {}, kAnyBits, kAnyBits};
  const int64_t per_job = draw.Int(0, std::ssize(lengths) - 1);
  const bool own_scales = IsQuantizationAxis(x, axis);
  for (int64_t i = 0; i < std::ssize(lengths); ++i) {
    x.shape[axis] = lengths[i];
    if (own_scales) x.quantization = draw.PerAxis(x, axis);
    drawn.inputs.emplace_back(draw.Values(x, kAnyBits));
    if (i != per_job && draw.OneIn(3)) drawn.common.push_back(i);
  }
  return drawn;
}

Case DrawConcat(Draw& draw, int size) {
  Shape shape = draw.AnyShape();
  if (shape.empty()) shape = {1};
  const TensorSpec x = DrawMovable(draw, size, shape);
  const auto axis = static_cast<int>(draw.Int(0, x.rank() - 1));
  Shape lengths(draw.Pick({1, 2, 2, 2, 3, 4, 12}), shape[axis]);
  for (int64_t& length : lengths) {
    if (draw.OneIn(3)) continue;
    length = !IsQuantizationAxis(x, axis) && draw.OneIn(5) ? 0 : draw.Length(length + 1);
  }
  if (IsQuantizationAxis(x, axis)) lengths[0] = std::max<int64_t>(lengths[0], 2);
  return ConcatOf(draw, x, axis, lengths);
}

Case DrawLargeConcat(Draw& draw) {
  const DType type = draw.Pick({kU8, kF32});
  const int64_t many = draw.Int(40'000, 70'000);
  return draw.OneIn(2) ? ConcatOf(draw, {type, {many, 0}}, 1, {3, 1, 4})
                       : ConcatOf(draw, {type, {3, 0}}, 1, {many, 1, many / 2});
}

std::vector<Refusal> ConcatRefusals() {
  const TensorSpec x{kF32, {2, 3}};
  const TensorSpec huge{kU8, {int64_t{1} << 56}};
  const auto bytes = [](const Quantization& q) { return TensorSpec{kU8, {2, 2}, q}; };
  return {
      {"", {x, x}, "axis is required"},
      {"axis=0", {}, "x0 is required"},
      {"axis=0", {x, std::nullopt, x}, "x1 is required"},
      {"axis=2", {x, x}, "axis names axis 2, but x0 [2,3] has the axes -2 to 1"},
      {"axis=-3", {x, x}, "axis names axis -3"},
      {"axis=0", {TensorSpec{kF32, {}}}, "x0 [] has no axes"},
      {"axis=0", {x, x, TensorSpec{kS32, {2, 3}}}, "x2 is s32, but x0 is f32"},
      {"axis=0", {x, TensorSpec{kF32, {3}}}, "x1 [3] has rank 1"},
      {"axis=0", {x, TensorSpec{kF32, {2, 4}}}, "differ along axis 1"},
      {"axis=0", {x, TensorSpec{kF32, {0, 4}}}, "differ along axis 1"},
      {"axis=0", {bytes({{1}}), bytes({})}, "is not quantized as x0"},
      {"axis=0", {bytes({{1}}), bytes({{2}})}, "is not quantized as x0"},
      {"axis=0", {bytes({{1}, {0}}), bytes({{1}, {1}})}, "is not quantized as x0"},
      {"axis=0", {bytes({{1, 2}, {}, 0}), bytes({{1, 2}, {}, 1})}, "is not quantized as x0"},
      {"axis=0", {huge, huge}, "too large"},
      {"axis=0", Operands(200, huge), "too large"},
  };
}

}  // namespace

void AddConcatCases(CaseTable& table) {
  for (const int size : {1, 2, 4, 8}) {
    table.families.push_back({absl::StrCat("concat_", size, "byte"), true,
                              [=](Draw& draw) { return DrawConcat(draw, size); }});
  }
  table.families.push_back({"concat_large", true, DrawLargeConcat, true});
  for (const DType type : {kU8, kF32}) {
    // The rows, and the lengths of the two parts' rows. A CPU copies 32 bytes at once.
    const auto concat = [=](Draw& draw, const Shape& n) {
      return ConcatOf(draw, {type, {n[0], 0}}, 1, {n[1], n[2] - 1});
    };
    table.sweeps.push_back(
        {absl::StrCat("concat_", SizeOf(type), "byte"), {9, 64 / SizeOf(type) + 1, 5}, concat});
  }
  table.refusals.emplace("concat", ConcatRefusals());
}

}  // namespace opserve::testing
