// Gathers of every element size and index type, each with a variant that has one bad index.

#include <cstring>

#include "absl/strings/str_cat.h"
#include "selftest/movable.h"

namespace opserve::testing {
namespace {

using enum DType;

// `indices` with one that is just out of range, far out, or in range if cut to 32 bits.
Tensor WithBadIndex(Draw& draw, const Tensor& indices, int64_t length) {
  const DType type = indices.spec.dtype;
  auto bad =
      draw.Pick<int64_t>({length, -length - 1, MinOf(type), static_cast<int64_t>(MaxOf(type))});
  if (type == kS64 && draw.OneIn(3)) bad = draw.Pick({1, -1}) * (int64_t{1} << 32);
  const int64_t last = indices.spec.elements() - 1;
  const auto at = draw.Pick<int64_t>({0, last, draw.Int(0, last)});
  std::vector<std::byte> bytes(indices.bytes.view().begin(), indices.bytes.view().end());
  std::memcpy(&bytes[at * SizeOf(type)], &bad, SizeOf(type));
  return {indices.spec, Bytes::Own(std::move(bytes))};
}

Case GatherOf(Draw& draw, const TensorSpec& x, int axis, const TensorSpec& indices) {
  const int64_t length = x.shape[axis];
  const reference::RandomValues in_range{
      .low = static_cast<double>(-length),
      .high = static_cast<double>(std::max<int64_t>(length - 1, 0))};
  Case drawn{GatherOptions{.axis = draw.Spell(axis, x.rank())},
             {draw.Values(x, kAnyBits), draw.Values(indices, in_range)},
             kAnyBits,
             in_range};
  if (draw.OneIn(2)) drawn.common.push_back(draw.Int(0, 1));
  if (indices.elements() > 0) drawn.fault = {1, WithBadIndex(draw, *drawn.inputs[1], length)};
  return drawn;
}

Case DrawGather(Draw& draw, int size, DType index_type) {
  Shape shape = draw.AnyShape();
  if (shape.empty()) shape = {1};
  TensorSpec x = DrawMovable(draw, size, shape);
  const auto axis = static_cast<int>(draw.Int(0, x.rank() - 1));
  if (IsQuantizationAxis(x, axis)) x.quantization = draw.PerTensor(x.dtype);
  const bool empty = shape[axis] == 0 || draw.OneIn(20);
  const int64_t rank = draw.Int(empty ? 1 : 0, std::min(3, kMaxRank + 1 - x.rank()));
  Shape picks = draw.Lengths(rank, 2 * shape[axis] + 3);
  if (empty) picks[draw.Int(0, rank - 1)] = 0;
  return GatherOf(draw, x, axis, {index_type, picks});
}

// Rows of an embedding table, entries of a palette, or rows longer than one item's share.
Case DrawLargeGather(Draw& draw) {
  const auto n = draw.Pick<Shape>({{3000, 96, 1000}, {256, 3, 50'000}, {4, 20'001, 7}});
  return GatherOf(draw, {draw.Pick({kU8, kF32}), {n[0], n[1]}}, 0, {kS64, {n[2]}});
}

std::vector<Refusal> GatherRefusals() {
  const TensorSpec x{kF32, {2, 3}};
  const TensorSpec indices{kS64, {4}};
  return {
      {"", {x}, "indices is required"},
      {"axis=2", {x, indices}, "axis names axis 2, but x [2,3] has the axes -2 to 1"},
      {"axis=-3", {x, indices}, "axis names axis -3"},
      {"", {TensorSpec{kF32, {}}, indices}, "x [] has no axes"},
      {"", {x, x}, "indices is f32 [2,3]; it must be s32 or s64"},
      {"", {x, TensorSpec{kU32, {4}}}, "it must be s32 or s64"},
      {"", {x, TensorSpec{kS32, {4}, {{1}}}}, "with no scale"},
      {"", {TensorSpec{kF32, {0, 3}}, indices}, "axis 0 of x [0,3] is empty"},
      {"", {TensorSpec{kU8, {2, 3}, {{1, 2}, {}, 0}}, indices}, "quantized along axis 0"},
      {"", {x, TensorSpec{kS32, Shape(kMaxRank, 1)}}, "y has rank 11"},
      {"", {TensorSpec{kU8, {1, 1 << 30}}, TensorSpec{kS32, {1 << 30}}}, "too large"},
  };
}

}  // namespace

void AddGatherCases(CaseTable& table) {
  for (const DType index_type : {kS32, kS64}) {
    for (const int size : {1, 2, 4, 8}) {
      table.families.push_back({absl::StrCat("gather_", size, "byte_", Name(index_type)), true,
                                [=](Draw& draw) { return DrawGather(draw, size, index_type); }});
    }
  }
  table.families.push_back({"gather_large", true, DrawLargeGather, true});
  for (const DType type : {kU8, kF32}) {
    // The blocks before the axis, the indices, and the length of a row.
    const auto gather = [=](Draw& draw, const Shape& n) {
      return GatherOf(draw, {type, {n[0], draw.Int(1, 4), n[2]}}, 1,
                      {draw.Pick({kS32, kS64}), {n[1]}});
    };
    table.sweeps.push_back(
        {absl::StrCat("gather_", SizeOf(type), "byte"), {3, 5, 64 / SizeOf(type) + 1}, gather});
  }
  table.refusals.emplace("gather", GatherRefusals());
}

}  // namespace opserve::testing
