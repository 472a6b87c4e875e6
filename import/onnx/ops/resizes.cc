// Resize, and its older form Upsample.
#include <algorithm>
#include <cmath>

#include "import/onnx/operator_table.h"
#include "kernels/ops/resample/resample.h"

namespace opserve::onnx {
namespace {

using Mapping = ResampleFilter::Mapping;

constexpr double kLongestResized = 1 << 28;

bool IsGiven(const Node& node, size_t input) {
  return node.has_input(input) && node.input(input).elements() > 0;
}

ResampleFilter FilterOf(const Node& node) {
  ResampleFilter filter;
  if (node.String("mode", "") == "bilinear") {
    filter.kind = ResampleFilter::Kind::kLinear;
  } else {
    filter.kind =
        static_cast<ResampleFilter::Kind>(node.Choice("mode", {"nearest", "linear", "cubic"}));
  }
  if (node.opset() < 11) {
    filter.mapping = Mapping::kAsymmetric;
    filter.nearest = ResampleFilter::Nearest::kFloorUnlessShrinking;
    return filter;
  }
  using enum Mapping;
  filter.mapping = std::array{kHalfPixel,    kHalfPixelSymmetric, kPytorchHalfPixel,
                              kAlignCorners, kAsymmetric,         kShiftedHalfPixel,
                              kCrop}[node.Choice(
      "coordinate_transformation_mode",
      {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
       "tf_half_pixel_for_nn", "tf_crop_and_resize"})];
  filter.nearest = static_cast<ResampleFilter::Nearest>(
      node.Choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
  filter.antialias = node.Int("antialias", 0) != 0;
  filter.exclude_outside = node.Int("exclude_outside", 0) != 0;
  filter.cubic = node.Float("cubic_coeff_a", -0.75F);
  return filter;
}

ResampleAxis ScaledAxis(int64_t length, double outputs, double scale) {
  if (!(scale > 0 || length == 0) || !(outputs >= 0 && outputs <= kLongestResized) ||
      (length == 0 && outputs >= 1)) {
    Refuse("an axis of length ", length, " cannot be resized to ", outputs);
  }
  return {length, static_cast<int64_t>(outputs), scale};
}

std::vector<ResampleAxis> ByScales(const Shape& lengths, const std::vector<double>& scales) {
  if (scales.size() != lengths.size()) {
    Refuse("it has ", scales.size(), " scales or sizes for ", lengths.size(), " axes");
  }
  std::vector<ResampleAxis> axes;
  for (size_t i = 0; i < lengths.size(); ++i) {
    // In f32, 10 times 0.7 is 7, as the model's author meant.
    const float outputs = static_cast<float>(lengths[i]) * static_cast<float>(scales[i]);
    axes.push_back(ScaledAxis(
        lengths[i], scales[i] == 1 ? static_cast<double>(lengths[i]) : outputs, scales[i]));
  }
  return axes;
}

std::vector<ResampleAxis> BySizes(const Node& node, const Shape& lengths) {
  ExpectShape("sizes", node.input(3), {std::ssize(lengths)});
  const std::vector<double> sizes = node.FloatsOf(3);
  std::vector<double> scales(sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i) scales[i] = sizes[i] / static_cast<double>(lengths[i]);
  const size_t policy =
      node.Choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  const double common = policy == 1 ? std::ranges::min(scales) : std::ranges::max(scales);
  std::vector<ResampleAxis> axes;
  axes.reserve(sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i) {
    axes.push_back(
        policy == 0
            ? ScaledAxis(lengths[i], sizes[i], scales[i])
            : ScaledAxis(lengths[i], std::round(common * static_cast<double>(lengths[i])), common));
  }
  return axes;
}

// One for each of `lengths`.
std::vector<ResampleAxis> ResizedAxes(const Node& node, const Shape& lengths, Mapping mapping) {
  if (node.has("scales")) {
    const std::vector<float> scales = node.Floats("scales");
    return ByScales(lengths, {scales.begin(), scales.end()});
  }
  if (node.opset() < 11) return ByScales(lengths, node.FloatsOf(1));
  if (IsGiven(node, 2) == IsGiven(node, 3)) Refuse("it needs either scales or sizes");
  std::vector<ResampleAxis> axes =
      IsGiven(node, 2) ? ByScales(lengths, node.FloatsOf(2)) : BySizes(node, lengths);
  if (mapping != Mapping::kCrop) return axes;
  ExpectShape("roi", node.input(1), {2 * std::ssize(axes)});
  const std::vector<double> roi = node.FloatsOf(1);
  for (size_t i = 0; i < axes.size(); ++i) {
    axes[i].crop_start = roi[i];
    axes[i].crop_end = roi[axes.size() + i];
  }
  return axes;
}

// `changed` has the axes of x that change, by their numbers. Neighbours share a launch.
Value Resampled(Lowering& g, Value x, const ResampleFilter& filter,
                const std::map<int, ResampleAxis>& changed, uint64_t fill) {
  for (auto next = changed.begin(); next != changed.end();) {
    const int first = next->first;
    std::vector<ResampleAxis> axes{(next++)->second};
    if (next != changed.end() && next->first == first + 1) axes.push_back((next++)->second);
    x = g.Run(MakeResample(filter, first, axes, fill), {x})[0];
  }
  return x;
}

Values LowerResize(Lowering& g, const Node& node) {
  const Value& x = node.input(0);
  const ResampleFilter filter = FilterOf(node);
  const Shape listed = node.has("axes") ? node.Ints("axes") : AxesFrom(x, 0);
  Shape lengths, shape = x.shape();
  for (const int64_t axis : listed) lengths.push_back(x.length(axis));
  const std::vector<ResampleAxis> axes = ResizedAxes(node, lengths, filter.mapping);

  const bool rounds = filter.kind != ResampleFilter::Kind::kNearest && !IsFloat(x.dtype);
  const AsStored stored(rounds ? g.Cast(x, DType::kF32) : x);
  std::map<int, ResampleAxis> changed;
  for (size_t i = 0; i < axes.size(); ++i) {
    const ResampleAxis& axis = axes[i];
    shape[x.Axis(listed[i])] = axis.outputs;
    const bool same = axis.scale == 1 && axis.crop_start == 0 && axis.crop_end == 1;
    if (!same) changed[stored.PlaceOf(x.Axis(listed[i]))] = axis;
  }
  if (std::ranges::count(shape, 0) > 0) return {g.Full(x.dtype, shape, int64_t{0})};
  // Where nothing changes, the next lengths may: its program must be built by then.
  if (changed.empty() && x.rank() > 0)
    changed[0] = {stored.value.length(0), stored.value.length(0)};

  const double outside = node.Float("extrapolation_value", 0);
  const uint64_t fill = ValueOrRefuse(EncodeScalar(outside, stored.value.dtype));
  const Value y = stored.Restored(Resampled(g, stored.value, filter, changed, fill));
  if (!rounds) return {y};
  const Value inside = g.Map(
      Fn::kClip, {y, static_cast<double>(MinOf(x.dtype)), static_cast<double>(MaxOf(x.dtype))});
  return {g.Map(Fn::kRound, {inside}, x.dtype)};
}

}  // namespace

void AddResizesOperators(OperatorTable& table) {
  table["Resize"] = {
      LowerResize,
      {"antialias", "axes", "coordinate_transformation_mode", "cubic_coeff_a", "exclude_outside",
       "extrapolation_value", "keep_aspect_ratio_policy", "mode", "nearest_mode"}};
  table["Upsample"] = {LowerResize, {"mode", "scales"}};
}

}  // namespace opserve::onnx
