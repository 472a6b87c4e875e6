// Pads of every mode and element size.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "selftest/movable.h"

namespace opserve::testing {
namespace {

using enum DType;

Case DrawPad(Draw& draw, int size, PadMode mode) {
  const TensorSpec x = DrawMovable(draw, size, draw.AnyShape());
  PadOptions options{Shape(x.rank()), Shape(x.rank()), mode};
  // How many times larger y may still become. An empty axis may not stay empty.
  int64_t elements = 1;
  for (const int64_t length : x.shape) elements *= std::max<int64_t>(length, 1);
  int64_t growth = std::max<int64_t>(draw.Budget() / elements, 6);
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    const int64_t length = x.shape[axis];
    const int64_t must_keep = mode == PadMode::kConstant ? 0 : 1;
    if (draw.OneIn(3) || IsQuantizationAxis(x, axis) || length < must_keep) continue;
    int64_t kept = length;
    for (int64_t* count : {&options.before[axis], &options.after[axis]}) {
      const int64_t room = length * (growth - 1) / 2;
      if (draw.OneIn(5)) {
        *count = -draw.Int(0, kept - must_keep);
        kept += *count;
      } else {
        *count = room > 0 && draw.OneIn(3) ? draw.Length(room) : draw.Int(0, growth > 1 ? 3 : 0);
      }
    }
    growth /= std::max<int64_t>(
        (length + options.before[axis] + options.after[axis]) / std::max<int64_t>(length, 1), 1);
  }
  if (mode == PadMode::kConstant && !draw.OneIn(3)) {
    options.value = draw.Values({x.dtype, {}}, kAnyBits).At(0);
    if (IsFloat(x.dtype) && draw.OneIn(2)) options.value = draw.Uniform(-9, 9);
  }
  return draw.Unary(options, x, kAnyBits);
}

Case DrawLargePad(Draw& draw, int size, PadMode mode) {
  const int64_t side = draw.Int(500, 600);
  const Shape shape = draw.Pick<Shape>(
      {{1, 2, side * side}, {1, side, side}, {side, side, 3}, {side * side, 1, 2}});
  PadOptions options{{0, 0, 0}, {0, 0, 0}, mode};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 3) continue;
    options.before[axis] = draw.Int(0, shape[axis] / 4);
    options.after[axis] = draw.Int(0, 1);
  }
  return draw.Unary(options, {size == 1 ? kU8 : kF32, shape}, {});
}

void AddPads(std::vector<Family>& families) {
  for (const int size : {1, 2, 4, 8}) {
    for (int index = 0; index < std::ssize(NamesOf(PadMode{})); ++index) {
      const auto mode = static_cast<PadMode>(index);
      const std::string name = absl::StrCat("pad_", size, "byte_", Name(mode));
      const bool common = size == 1 || size == 4;
      const bool covering = common || mode == PadMode::kConstant || index == size / 2;
      families.push_back({name, covering, [=](Draw& draw) { return DrawPad(draw, size, mode); }});
      if (!common) continue;
      families.push_back({name + "_large", index < 2,
                          [=](Draw& draw) { return DrawLargePad(draw, size, mode); }, true});
    }
  }
}

}  // namespace

void AddPadCases(CaseTable& table) {
  AddPads(table.families);
  for (const DType type : {kF32, kU8}) {
    for (const PadMode mode : {PadMode::kConstant, PadMode::kReflect}) {
      // The width, the elements of a pixel, and the border before.
      const auto pad = [=](Draw& draw, const Shape& n) {
        const PadOptions options{{draw.Int(0, 1), n[2] - 1, 0}, {0, draw.Int(0, 2), 0}, mode};
        return draw.Unary(options, {type, {draw.Int(1, 2), n[0], n[1]}}, kExact);
      };
      // A CPU copies 32 bytes at once.
      table.sweeps.push_back({absl::StrCat("pad_", SizeOf(type), "byte_", Name(mode)),
                              {64 / SizeOf(type) + 1, 3, kPastTwoVectors},
                              pad});
    }
  }
}

}  // namespace opserve::testing
