#include "kernels/ops/resample/filter.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace opserve {
namespace {

// Where in x an output lies.
template <class Real>
Real ResampleSource(ResampleFilter::Mapping mapping, const ResampleAxis& axis, int64_t output) {
  using enum ResampleFilter::Mapping;
  const auto i = static_cast<Real>(output), scale = static_cast<Real>(axis.scale);
  const auto length = static_cast<Real>(axis.length), outputs = static_cast<Real>(axis.outputs);
  const Real half = 0.5;
  switch (mapping) {
    case kPytorchHalfPixel:
      if (axis.outputs == 1) return 0;
      [[fallthrough]];
    case kHalfPixel:
      return (i + half) / scale - half;
    case kHalfPixelSymmetric:
      return length / 2 * (1 - outputs / (scale * length)) + (i + half) / scale - half;
    case kAlignCorners:
      return axis.outputs == 1 ? 0 : i * (length - 1) / (outputs - 1);
    case kAsymmetric:
      return i / scale;
    case kShiftedHalfPixel:
      return (i + half) / scale;
    case kCrop:
      break;
  }
  const auto start = static_cast<Real>(axis.crop_start), end = static_cast<Real>(axis.crop_end);
  if (axis.outputs == 1) return half * (start + end) * (length - 1);
  return start * (length - 1) + i * (end - start) * (length - 1) / (outputs - 1);
}

double NearestSource(ResampleFilter::Nearest nearest, double source, double scale) {
  using enum ResampleFilter::Nearest;
  if (nearest == kHalfDown) return std::ceil(source - 0.5);
  if (nearest == kHalfUp) return std::floor(source + 0.5);
  const bool up = nearest == kCeil || (nearest == kFloorUnlessShrinking && scale < 1);
  return up ? std::ceil(source) : std::floor(source);
}

// Antialiasing stretches the filter of an axis that shrinks.
double FilterStretch(const ResampleFilter& filter, const ResampleAxis& axis) {
  return filter.antialias ? 1 / std::min(axis.scale, 1.0) : 1;
}

int64_t FilterRadius(const ResampleFilter& filter, const ResampleAxis& axis) {
  const double radius = filter.kind == ResampleFilter::Kind::kCubic ? 2 : 1;
  return static_cast<int64_t>(std::ceil(radius * FilterStretch(filter, axis)));
}

// The cubic is that of Keys, "Cubic convolution interpolation for digital image processing" (1981).
double FilterWeight(const ResampleFilter& filter, double distance) {
  if (filter.kind == ResampleFilter::Kind::kLinear) return std::max(1 - distance, 0.0);
  if (distance >= 2) return 0;
  if (distance >= 1) return filter.cubic * (distance - 1) * (distance - 2) * (distance - 2);
  return ((filter.cubic + 2) * distance - (filter.cubic + 3)) * distance * distance + 1;
}

// The span starts and ends with a weight that is not zero, so an infinity spreads no further than
// it must.
ResampleSpan WeighInputs(const ResampleFilter& filter, const ResampleAxis& axis, double source,
                         std::span<double> weights) {
  const int64_t radius = FilterRadius(filter, axis);
  const auto below = static_cast<int64_t>(std::floor(source));
  const double stretch = FilterStretch(filter, axis);
  ResampleSpan span{0, 0};
  double total = 0;
  for (int64_t i = below - radius + 1; i <= below + radius; ++i) {
    const double weight = FilterWeight(filter, std::abs(static_cast<double>(i) - source) / stretch);
    const int64_t input = std::clamp<int64_t>(i, 0, axis.length - 1);
    if (weight == 0 || (filter.exclude_outside && input != i)) continue;
    if (span.count == 0) span.first = input;
    span.count = input - span.first + 1;
    weights[span.count - 1] += weight;
    total += weight;
  }
  if (total != 0) {
    for (double& weight : weights) weight /= total;
  }
  span.count = std::max<int64_t>(span.count, 1);
  return span;
}

}  // namespace

int64_t TapsOf(const ResampleFilter& filter, const ResampleAxis& axis) {
  if (filter.kind == ResampleFilter::Kind::kNearest) return 1;
  return std::min(2 * FilterRadius(filter, axis), axis.length);
}

ResampleTables TablesOf(const ResampleFilter& filter, const ResampleAxis& axis) {
  const int64_t taps = TapsOf(filter, axis);
  const auto last = static_cast<double>(axis.length - 1);
  ResampleTables tables{std::vector<ResampleSpan>(axis.outputs),
                        std::vector<double>(axis.outputs * taps)};
  for (int64_t i = 0; i < axis.outputs; ++i) {
    // Where rounding decides between two inputs, models expect the choice that f32 makes.
    const double rough = ResampleSource<float>(filter.mapping, axis, i);
    if (filter.mapping == ResampleFilter::Mapping::kCrop && !(rough >= 0 && rough <= last))
      continue;
    if (filter.kind == ResampleFilter::Kind::kNearest) {
      const double source = NearestSource(filter.nearest, rough, axis.scale);
      tables.spans[i] = {static_cast<int64_t>(std::clamp(source, 0.0, last)), 1};
    } else {
      tables.spans[i] = WeighInputs(filter, axis, ResampleSource<double>(filter.mapping, axis, i),
                                    std::span(tables.weights).subspan(i * taps, taps));
    }
  }
  return tables;
}

}  // namespace opserve
