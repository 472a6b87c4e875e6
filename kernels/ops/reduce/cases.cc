#include "selftest/cases.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"

namespace opserve::testing {
namespace {

using enum DType;

struct Reduction {
  DType type;
  bool squares;
  bool quantized;
};

// Mostly values whose result fits the type, since a saturated one would hide a wrong sum.
reference::RandomValues DrawValues(Draw& draw, const TensorSpec& x, bool mean, bool squares,
                                   double terms) {
  if (IsFloat(x.dtype)) {
    // Terms of one sign are the worst for a long sum.
    return {draw.Pick({-1.0, 0.5}), 1, draw.OneIn(6) ? 0.02 : 0};
  }
  if (mean || x.quantized() || draw.OneIn(4)) return {.special = draw.Pick({0.0, 0.5})};
  const double each = static_cast<double>(MaxOf(x.dtype)) / terms;
  const double limit = std::max(squares ? std::sqrt(each) : each, 0.51);
  return {-limit, limit};
}

Case Reduce(Draw& draw, Reduction kind, TensorSpec x, std::optional<std::vector<int64_t>> axes) {
  double terms = 1;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!axes || std::ranges::count(*axes, axis) + std::ranges::count(*axes, axis - x.rank()) > 0) {
      terms *= static_cast<double>(x.shape[axis]);
    }
  }
  const bool mean = !kind.squares && (terms > 0 || IsFloat(x.dtype)) && draw.OneIn(2);
  terms = std::max(terms, 1.0);
  ReduceOptions options{std::move(axes), draw.OneIn(2)};
  if (kind.quantized) x.quantization = draw.PerTensor(x.dtype);
  if (kind.quantized && !draw.OneIn(3)) {
    const double scale = x.quantization.scale[0];
    const double range = static_cast<double>(MaxOf(x.dtype));
    const double fitting = scale * (mean ? 1 : terms) * (kind.squares ? scale * range : 1);
    options.y_scale = {static_cast<float>(draw.OneIn(4) ? scale : fitting * draw.Uniform(0.5, 3))};
    options.y_zero_point = {draw.ZeroPoint(x.dtype)};
  } else if (mean && IsInteger(x.dtype) && !draw.OneIn(3)) {
    options.rounding = draw.Pick({Rounding::kTruncate, Rounding::kNearestEven});
  }
  const Operation operation = kind.squares ? Operation(ReduceSumSquareOptions{options})
                              : mean       ? Operation(ReduceMeanOptions{options})
                                           : Operation(ReduceSumOptions{options});
  return draw.Unary(operation, x, DrawValues(draw, x, mean, kind.squares, terms));
}

Case DrawReduce(Draw& draw, Reduction kind) {
  const TensorSpec x{kind.type, draw.AnyShape()};
  if (draw.OneIn(8)) return Reduce(draw, kind, x, std::nullopt);
  std::vector<int64_t> axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (draw.OneIn(2)) axes.push_back(draw.Spell(axis, x.rank()));
  }
  if (x.rank() > 0 && draw.OneIn(2)) axes.push_back(draw.Int(0, x.rank() - 1));  // May repeat.
  return Reduce(draw, kind, x, axes);
}

// Shapes at the extremes, where a plan needs several passes or another kernel.
struct Extreme {
  const char* name;
  Shape shape;
  std::vector<int64_t> axes;
};

std::vector<Extreme> Extremes() {
  return {{"long_row", {3'000'017}, {0}},           {"long_rows", {3, 400'001}, {1}},
          {"long_columns", {400'003, 3}, {0}},      {"many_columns", {2, 1031, 515}, {1}},
          {"short_rows", {300'007, 3}, {1}},        {"short_columns", {3, 300'007}, {0}},
          {"apart", {61, 5, 67, 3, 49}, {0, 2, 4}}, {"apart_columns", {129, 3, 130, 20}, {0, 2}}};
}

std::vector<Family> ReduceFamilies() {
  std::vector<Family> families;
  const auto add = [&](Reduction kind) {
    const auto among = [&](std::initializer_list<DType> types) {
      return std::ranges::count(types, kind.type) > 0;
    };
    const std::string name = absl::StrCat("reduce_", kind.squares ? "squares_" : "",
                                          Name(kind.type), kind.quantized ? "q" : "");
    const bool covering = !kind.squares || among({kU8, kS32, kU64, kS64, kF16, kF32});
    families.push_back({name, covering, [=](Draw& draw) { return DrawReduce(draw, kind); }});
    for (const Extreme& extreme : Extremes()) {
      const bool chosen = kind.squares || kind.quantized ? among({kU8}) && extreme.shape.size() == 1
                                                         : among({kF32, kU8, kS64});
      const auto draw_extreme = [=](Draw& draw) {
        return Reduce(draw, kind, {kind.type, extreme.shape}, extreme.axes);
      };
      families.push_back({absl::StrCat(name, "_", extreme.name), chosen, draw_extreme, true});
    }
  };
  for (const DType type : kAllTypes) {
    for (const bool squares : {false, true}) {
      if (type != kBool) add({type, squares, false});
      if (IsQuantizable(type)) add({type, squares, true});
    }
  }
  return families;
}

std::vector<Sweep> ReduceSweeps() {
  // The middle one of three axes.
  const auto sweep = [](const char* name, auto operation, DType type, Shape most) {
    operation.axes = Shape{1};
    return Sweep{name, std::move(most), [=](Draw& draw, const Shape& lengths) {
                   return draw.Unary(operation, {type, lengths}, kExact);
                 }};
  };
  constexpr int64_t kMost = kPastTwoVectors;
  constexpr int64_t kBytes = kPastTwoByteVectors;
  return {sweep("reduce_sum_f32", ReduceSumOptions{}, kF32, {kMost, kMost, kMost}),
          sweep("reduce_mean_u8", ReduceMeanOptions{}, kU8, {4, kBytes, kBytes}),
          sweep("reduce_sum_square_f16", ReduceSumSquareOptions{}, kF16, {2, kMost, kMost})};
}

}  // namespace

void AddReduceCases(CaseTable& table) {
  std::ranges::move(ReduceFamilies(), std::back_inserter(table.families));
  std::ranges::move(ReduceSweeps(), std::back_inserter(table.sweeps));
}

}  // namespace opserve::testing
