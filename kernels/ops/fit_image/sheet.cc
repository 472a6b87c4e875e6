#include "kernels/ops/fit_image/sheet.h"

#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>

#include "kernels/common/planning.h"

namespace opserve {
namespace {

constexpr int64_t kHeaderWords = sizeof(FitHeader) / 4;

double RadiusOf(ImageFilter filter) { return 1 + static_cast<int>(filter); }

// The cubic is that of Keys, with a = -0.5.
double WeightAt(ImageFilter filter, double distance) {
  if (distance >= RadiusOf(filter)) return 0;
  if (filter == ImageFilter::kBilinear) return 1 - distance;
  if (filter == ImageFilter::kBicubic) {
    return distance < 1 ? (1.5 * distance - 2.5) * distance * distance + 1
                        : -0.5 * (distance - 1) * (distance - 2) * (distance - 2);
  }
  const double angle = std::numbers::pi * distance;
  return angle == 0 ? 1 : 3 * std::sin(angle) * std::sin(angle / 3) / (angle * angle);
}

// The luma is that of ITU-R BT.601. Of a 16-bit sample, only the high byte counts.
void CopyPixels(const uint8_t* from, int64_t count, int64_t stride, int64_t channels, int64_t size,
                bool grey, int32_t* to) {
  int64_t i = 0;
  if (size == 1 && channels == 3 && !grey) {  // Nearly all images. The fourth byte is ignored.
    for (; i + 1 < count; ++i) std::memcpy(to + i, from + stride * i, 4);
  }
  const int64_t step = channels < 3 ? 0 : size;
  for (; i < count; ++i) {
    const uint8_t* const pixel = from + i * stride + size - 1;
    const int32_t red = pixel[0], green = pixel[step], blue = pixel[2 * step];
    to[i] = grey ? (19595 * red + 38470 * green + 7471 * blue + 32768) >> 16
                 : red | green << 8 | blue << 16;
  }
}

}  // namespace

Sheet::Sheet(Tensor image, ImageFilter filter, ImageWindow down, ImageWindow across)
    : image_(std::move(image)) {
  int64_t height = image_.spec.shape[1], width = image_.spec.shape[2];
  transposed_ = height - down.scaled > std::max<int64_t>(2 * (width - across.scaled), 0);
  if (transposed_) std::swap(height, width), std::swap(down, across);
  std::tie(top_, header_.rows) = AddAxis(height, filter, down, header_.down);
  std::tie(left_, header_.pitch) = AddAxis(width, filter, across, header_.across);
  header_.pixels = kHeaderWords + tables_.size();
}

std::pair<int64_t, int64_t> Sheet::AddAxis(int64_t pixels, ImageFilter filter, ImageWindow window,
                                           FitAxis& axis) {
  const double scale = static_cast<double>(pixels) / static_cast<double>(window.scaled);
  const double stretch = std::max(scale, 1.0), radius = RadiusOf(filter) * stretch;
  const int64_t start = std::max<int64_t>(window.offset, 0);
  axis.start = start - window.offset;
  axis.count = std::min(window.offset + window.length, window.scaled) - start;
  axis.table = kHeaderWords + tables_.size();
  axis.entry = 2 + RoundUp(std::min(static_cast<int64_t>(2 * radius) + 2, pixels), FIT_RUN);

  int64_t origin = 0, end = 0;
  std::vector<double> weights;
  for (int64_t i = 0; i < axis.count; ++i) {
    const double centre = (static_cast<double>(start + i) + 0.5) * scale;
    const auto nearest = [&](double place) {
      return std::clamp<int64_t>(static_cast<int64_t>(std::floor(place + 0.5)), 0, pixels);
    };
    const int64_t first = nearest(centre - radius);
    end = nearest(centre + radius);
    if (i == 0) origin = first;
    weights.clear();
    for (int64_t x = first; x < end; ++x) {
      weights.push_back(
          WeightAt(filter, std::abs(static_cast<double>(x) + 0.5 - centre) / stretch));
    }
    const double unit = (1 << FIT_FRACTION_BITS) / std::reduce(weights.begin(), weights.end());
    const size_t entry = tables_.size();
    tables_.resize(entry + axis.entry);
    tables_[entry] = static_cast<int32_t>(first - origin);
    tables_[entry + 1] = static_cast<int32_t>(end - first);
    std::ranges::transform(weights, &tables_[entry + 2],
                           [&](double weight) { return std::lround(weight * unit); });
  }
  return {origin, end - origin};
}

// The kernel reads a whole run from the last pixel on.
int64_t Sheet::words() const {
  return header_.pixels + int64_t{header_.rows} * header_.pitch + FIT_RUN;
}

void Sheet::Write(bool grey, int32_t* to) const {
  std::memcpy(to, &header_, sizeof(header_));
  to = std::ranges::copy(tables_, to + kHeaderWords).out;
  const int64_t width = image_.spec.shape[2], channels = image_.spec.shape[3];
  const int64_t size = SizeOf(image_.spec.dtype);
  const auto* const pixels = reinterpret_cast<const uint8_t*>(image_.bytes.data());
  int64_t stride = channels * size, line = width * stride;
  if (transposed_) std::swap(stride, line);
  for (int64_t row = top_; row < top_ + header_.rows; ++row, to += header_.pitch) {
    CopyPixels(pixels + row * line + left_ * stride, header_.pitch, stride, channels, size, grey,
               to);
  }
  std::fill_n(to, FIT_RUN, 0);
}

}  // namespace opserve
