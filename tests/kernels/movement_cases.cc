// Cases for pad, transpose, reshape and resize.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "tests/kernels/cases.h"

namespace opserve::testing {
namespace {

using enum DType;

constexpr reference::RandomValues kAnyBits{.special = 0.3};

// Operators that only move elements have one program for all types of a size.
TensorSpec DrawMovable(Draw& draw, int size, Shape shape) {
  TensorSpec x{kBool, std::move(shape)};
  do {
    x.dtype = kAllTypes[draw.Int(0, kAllTypes.size() - 1)];
  } while (SizeOf(x.dtype) != size);
  if (IsQuantizable(x.dtype) && draw.OneIn(2)) {
    const bool per_axis = x.rank() > 0 && x.elements() > 0 && draw.OneIn(2);
    x.quantization =
        per_axis ? draw.PerAxis(x, draw.Int(0, x.rank() - 1)) : draw.PerTensor(x.dtype);
  }
  return x;
}

bool IsQuantizationAxis(const TensorSpec& x, int axis) {
  return x.quantization.axis == axis || x.quantization.axis == axis - x.rank();
}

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

Case DrawReshape(Draw& draw) {
  const TensorSpec x = DrawMovable(draw, draw.Pick({1, 2, 4, 8}), draw.AnyShape());
  ReshapeOptions options;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis == 0 || IsQuantizationAxis(x, axis) || IsQuantizationAxis(x, axis - 1) ||
        draw.OneIn(2)) {
      options.shape.push_back(1);
    }
    options.shape.back() *= x.shape[axis];
  }
  if (options.shape.size() < kMaxRank && draw.OneIn(2)) options.shape.push_back(1);
  if (x.elements() > 0 && !options.shape.empty() && draw.OneIn(2)) options.shape[0] = -1;
  return draw.Unary(options, x, kAnyBits);
}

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

void AddResizes(std::vector<Family>& families) {
  int turn = 0;
  for (const DType type : {kU8, kF16, kBF16, kF32, kF64}) {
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
}

}  // namespace

std::vector<Family> MovementFamilies() {
  std::vector<Family> families{{"reshape", true, DrawReshape}};
  for (const int size : {1, 2, 4, 8}) {
    families.push_back({absl::StrCat("transpose_", size, "byte"), true,
                        [=](Draw& draw) { return DrawTranspose(draw, size, draw.AnyShape()); }});
  }
  const auto draw_large = [](Draw& draw) {
    return DrawTranspose(draw, 4, {draw.Int(60, 300), draw.Int(60, 300), draw.Pick({3, 33})});
  };
  families.push_back({"transpose_large", true, draw_large, true});
  AddPads(families);
  AddResizes(families);
  return families;
}

}  // namespace opserve::testing
