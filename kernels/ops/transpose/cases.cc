// Transposes of every element size.

#include "absl/strings/str_cat.h"
#include "selftest/movable.h"

namespace opserve::testing {
namespace {

using enum DType;

Case DrawTranspose(Draw& draw, int size, Shape shape) {
  const TensorSpec x = DrawMovable(draw, size, std::move(shape));
  TransposeOptions options;
  if (!draw.OneIn(8)) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      options.perm.insert(options.perm.begin() + draw.Int(0, axis), draw.Spell(axis, x.rank()));
    }
  }
  return draw.Unary(options, x, kAnyBits);
}

}  // namespace

void AddTransposeCases(CaseTable& table) {
  for (const int size : {1, 2, 4, 8}) {
    table.families.push_back({absl::StrCat("transpose_", size, "byte"), true, [=](Draw& draw) {
                                return DrawTranspose(draw, size, draw.AnyShape());
                              }});
  }
  const auto draw_large = [](Draw& draw) {
    return DrawTranspose(draw, 4, {draw.Int(60, 300), draw.Int(60, 300), draw.Pick({3, 33})});
  };
  table.families.push_back({"transpose_large", true, draw_large, true});
  // Several tiles, of which the last ones are moved back.
  const auto draw_tiles = [](Draw& draw) {
    const int size = draw.Pick({1, 2, 4});
    return DrawTranspose(draw, size, draw.Lengths(draw.Int(2, 5), 60'000 / size));
  };
  table.families.push_back({"transpose_tiles", true, draw_tiles});
  for (const int size : {1, 2, 4, 8}) {
    // The last length chooses the order of the axes.
    const auto transpose = [=](Draw& draw, const Shape& n) {
      const std::array<Shape, 5> perms{{{0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}}};
      return draw.Unary(TransposeOptions{perms[n[3] - 1]},
                        DrawMovable(draw, size, {n[0], n[1], n[2]}), kAnyBits);
    };
    const int64_t most = size == 1 ? kPastTwoByteVectors : kPastTwoVectors;
    table.sweeps.push_back({absl::StrCat("transpose_", size, "byte"),
                            {size == 4 ? most : 3, most, most, 5},
                            transpose,
                            size == 4});
  }
}

}  // namespace opserve::testing
