#include "formats/scores.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace opserve {

std::vector<double> Probabilities(const Tensor& scores, int64_t first, int64_t count) {
  const Quantization& quantization = scores.spec.quantization;
  const bool rescale = scores.spec.quantized() && !quantization.per_axis();
  std::vector<double> values(count);
  for (int64_t i = 0; i < count; ++i) {
    const double stored = ToDouble(scores.At(first + i));
    values[i] = rescale ? quantization.ScaleAt(0) * (stored - quantization.ZeroPointAt(0)) : stored;
  }
  const auto sum = [&] { return std::accumulate(values.begin(), values.end(), 0.0); };
  // Rounding can take most of their sum from quantized ones, but their steps end at 1.
  const bool steps_to_one = rescale && std::abs(256 * quantization.ScaleAt(0) - 1) < 0.01;
  if (std::ranges::min(values) >= 0 && (steps_to_one || std::abs(sum() - 1) < 0.01)) return values;

  const double largest = std::ranges::max(values);
  for (double& value : values) value = std::exp(value - largest);
  const double total = sum();
  for (double& value : values) value /= total;
  return values;
}

int64_t ClassesOf(const Shape& shape) {
  const auto last = std::find_if(shape.rbegin(), shape.rend(), [](int64_t n) { return n != 1; });
  return last == shape.rend() ? 1 : *last;
}

std::vector<int64_t> LargestFirst(const std::vector<double>& values, int64_t top) {
  std::vector<int64_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  const int64_t count = std::min(top, std::ssize(values));
  std::ranges::partial_sort(order, order.begin() + count, {}, [&](int64_t i) {
    return std::pair(std::isnan(values[i]) ? HUGE_VAL : -values[i], i);
  });
  order.resize(count);
  return order;
}

}  // namespace opserve
