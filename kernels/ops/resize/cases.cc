// Resizes of every type and layout.
#include "selftest/cases.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace opserve::testing {
namespace {

using enum DType;

Case DrawResize(Draw& draw, DType type, Layout layout, bool antialias) {
  const int64_t n = draw.OneIn(20) ? 0 : draw.Pick({1, 1, 2});
  const int64_t c = draw.OneIn(2) ? draw.Pick({1, 3, 4}) : draw.Length(20);
  const int64_t pixels = std::max<int64_t>(draw.Budget() / c / 2, 12);
  const Shape from = draw.Lengths(2, pixels);
  const Shape to = draw.OneIn(8) ? from : draw.Lengths(2, pixels);
  TensorSpec x{type, layout == Layout::kNchw ? Shape{n, c, from[0], from[1]}
                                             : Shape{n, from[0], from[1], c}};
  if (n == 1 && draw.OneIn(3)) x.shape.erase(x.shape.begin());
  if (type == kU8 && draw.OneIn(3)) x.quantization = draw.PerTensor(type);
  return draw.Unary(ResizeOptions{to, layout, antialias}, x, {});
}

void AddResizes(std::vector<Family>& families) {
  int turn = 0;
  for (const DType type : {kU8, kF16, kBF16, kF32, kF64, kU16}) {
    ++turn;
    for (const Layout layout : {Layout::kNchw, Layout::kNhwc}) {
      for (const bool antialias : {false, true}) {
        const bool covering = type == kU8 || 2 * static_cast<int>(layout) + antialias == turn % 4;
        families.push_back(
            {absl::StrCat("resize_", Name(type), "_", Name(layout), antialias ? "_antialias" : ""),
             covering, [=](Draw& draw) { return DrawResize(draw, type, layout, antialias); }});
      }
    }
  }
  const auto draw_frame = [](Draw& draw) {
    return draw.Unary(ResizeOptions{{draw.Int(2, 400), draw.Int(2, 700)}, Layout::kNhwc, true},
                      {kU8, {1, 720, 1280, 3}}, {});
  };
  families.push_back({"resize_frame", true, draw_frame, true});
  // One pixel may read more than a tile holds.
  const auto draw_steep = [](Draw& draw) {
    const Shape x =
        draw.Pick<Shape>({{1, 3, draw.Int(500, 3000), 3}, {1, 2, 3, draw.Int(100, 1100)}});
    return draw.Unary(ResizeOptions{{draw.Int(1, 4), draw.Int(1, 4)}, Layout::kNhwc, true},
                      {kU8, x}, {});
  };
  families.push_back({"resize_steep", true, draw_steep});
  for (const DType type : {kU8, kF16}) {
    const auto draw_wide = [type](Draw& draw) {
      const int64_t channels = draw.OneIn(2) ? draw.Int(40, 130) : draw.Int(130, 700);
      return draw.Unary(
          ResizeOptions{{draw.Int(1, 7), draw.Int(1, 7)}, Layout::kNhwc, draw.OneIn(2)},
          {type, {2, draw.Int(1, 9), draw.Int(2, 9), channels}}, {});
    };
    families.push_back({absl::StrCat("resize_wide_", Name(type)), true, draw_wide});
  }
  // So many rows make one that a CPU's items take only a few columns.
  const auto draw_tall = [](Draw& draw) {
    return draw.Unary(ResizeOptions{{1, draw.Pick({2, 40, 200})}, Layout::kNhwc, true},
                      {kU8, {1, draw.Int(5000, 6000), draw.Int(100, 150), 3}}, {});
  };
  families.push_back({"resize_tall", true, draw_tall, true});
}

}  // namespace

void AddResizeCases(CaseTable& table) {
  AddResizes(table.families);
  // A side before and after, and what lies within each of its steps.
  const auto resize_height = [](Draw& draw, const Shape& n) {
    return draw.Unary(ResizeOptions{{n[1], n[2]}, Layout::kNchw, draw.OneIn(2)},
                      {kF32, {1, n[0], n[2]}}, kExact);
  };
  const auto resize_width = [](Draw& draw, const Shape& n) {
    return draw.Unary(ResizeOptions{{1, n[1]}, Layout::kNhwc, draw.OneIn(2)},
                      {kU8, {1, n[0], n[2]}}, {});
  };
  table.sweeps.push_back({"resize_f32_height", Shape(3, kPastTwoVectors), resize_height});
  table.sweeps.push_back({"resize_u8_width", Shape(3, kPastTwoVectors), resize_width});
}

}  // namespace opserve::testing
