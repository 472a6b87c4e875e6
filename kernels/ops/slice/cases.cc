// Slices of every element size, in both directions, with positions and steps up to the limits.

#include "absl/strings/str_cat.h"
#include "selftest/movable.h"

namespace opserve::testing {
namespace {

using enum DType;

// Adds a range of an axis of `length`. Few are empty, so that most slices of several axes are not.
void AddSliceRange(Draw& draw, int64_t length, SliceOptions& options) {
  int64_t step = draw.Pick({1, 1, 1, 1, -1, -1, 2, -2, 3, -7});
  if (draw.OneIn(20)) step = draw.Pick<int64_t>({INT64_MAX, INT64_MIN, length + 1});
  int64_t start = draw.Int(0, length / 3);
  int64_t end = length - draw.Int(0, length / 3);
  if (step < 0) {
    start = length - 1 - start;
    end = end == length ? -length - 1 : length - 1 - end;
  }
  for (int64_t* position : {&start, &end}) {
    if (*position >= 0 && *position < length) *position = draw.Spell(*position, length);
    if (draw.OneIn(4)) *position = (position == &start) == (step > 0) ? INT64_MIN : INT64_MAX;
    if (draw.OneIn(12)) *position = draw.Int(-2 * length - 2, 2 * length + 2);
  }
  options.starts.push_back(start);
  options.ends.push_back(end);
  options.steps.push_back(step);
}

Case DrawSlice(Draw& draw, int size) {
  Shape shape = draw.AnyShape();
  if (shape.empty()) shape = {1};
  const TensorSpec x = DrawMovable(draw, size, shape);
  const bool names_axes = !draw.OneIn(4);
  Shape axes;
  for (int axis = 0; axis < x.rank(); ++axis)
    axes.insert(axes.begin() + (names_axes ? draw.Int(0, axis) : axis), axis);
  axes.resize(draw.Int(1, x.rank()));
  SliceOptions options;
  for (const int64_t axis : axes) {
    AddSliceRange(draw, shape[axis], options);
    if (names_axes) options.axes.push_back(draw.Spell(axis, x.rank()));
  }
  if (options.steps == Shape(axes.size(), 1) && draw.OneIn(2)) options.steps.clear();
  return draw.Unary(options, x, kAnyBits);
}

// A crop of an image, some of its channels, its channels reversed, or its mirror image.
Case DrawLargeSlice(Draw& draw) {
  const auto options = draw.Pick<SliceOptions>({{{3, 5}, {-2, -7}},
                                                {{0}, {3}, {2}},
                                                {{-1}, {INT64_MIN}, {2}, {-1}},
                                                {{-1}, {INT64_MIN}, {1}, {-1}}});
  const Shape shape{draw.Int(200, 300), draw.Int(200, 300), draw.Int(3, 4)};
  return draw.Unary(options, {draw.Pick({kU8, kF32}), shape}, {});
}

std::vector<Refusal> SliceRefusals() {
  const TensorSpec x{kF32, {2, 3}};
  return {
      {"ends=1", {x}, "starts is required"},
      {"starts=0", {x}, "ends is required"},
      {"starts=0 ends=1,1", {x}, "ends [1,1] must have as many values as starts [0]"},
      {"starts=0 ends=1 axes=0,1", {x}, "axes [0,1] must have as many"},
      {"starts=0,0 ends=1,1 steps=1", {x}, "steps [1] must have as many"},
      {"starts=0,0,0 ends=1,1,1", {x}, "more values than x [2,3] has axes"},
      {"starts=0 ends=1", {TensorSpec{kF32, {}}}, "more values than x [] has axes"},
      {"starts=0,0 ends=1,1 steps=1,0", {x}, "steps [1,0] must not hold 0"},
      {"starts=0 ends=1 axes=2", {x}, "axes names axis 2, but x [2,3] has the axes -2 to 1"},
      {"starts=0 ends=1 axes=-3", {x}, "axes names axis -3"},
      {"starts=0,0 ends=1,1 axes=1,-1", {x}, "names axis 1 twice"},
  };
}

}  // namespace

void AddSliceCases(CaseTable& table) {
  for (const int size : {1, 2, 4, 8}) {
    table.families.push_back({absl::StrCat("slice_", size, "byte"), true,
                              [=](Draw& draw) { return DrawSlice(draw, size); }});
  }
  table.families.push_back({"slice_large", true, DrawLargeSlice, true});
  for (const DType type : {kU8, kF32}) {
    // The rows, the length of a row of y, and the elements before it. A CPU copies 32 bytes at
    // once.
    const auto slice = [=](Draw& draw, const Shape& n) {
      const SliceOptions options{{n[2] - 1}, {n[2] - 1 + n[1]}, {1}};
      return draw.Unary(options, {type, {n[0], n[2] + n[1] - draw.Int(0, 1)}}, kAnyBits);
    };
    table.sweeps.push_back(
        {absl::StrCat("slice_", SizeOf(type), "byte"), {9, 64 / SizeOf(type) + 1, 5}, slice});
  }
  // Every start and end from -5 to 5, on axes of length 0 to 4, in both directions.
  const auto clamped = [](Draw& draw, const Shape& n) {
    const SliceOptions options{{n[0] - 6}, {n[1] - 6}, {}, {(n[3] == 1 ? -1 : 1) * draw.Int(1, 2)}};
    return draw.Unary(options, {kU16, {n[2] - 1}}, kAnyBits);
  };
  table.sweeps.push_back({"slice_clamped", {11, 11, 5, 2}, clamped});
  table.refusals.emplace("slice", SliceRefusals());
}

}  // namespace opserve::testing
