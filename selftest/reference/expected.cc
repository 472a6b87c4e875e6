#include "selftest/reference/expected.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "absl/strings/str_format.h"

namespace opserve::reference {
namespace {

struct FloatFormat {
  int digits;
  int max_exponent;
};

FloatFormat FormatOf(DType type) {
  if (type == DType::kF16) return {11, 15};
  if (type == DType::kBF16) return {8, 127};
  return type == DType::kF32 ? FloatFormat{24, 127} : FloatFormat{53, 1023};
}

}  // namespace

uint64_t BitsAt(const Tensor& tensor, int64_t index) {
  const int size = SizeOf(tensor.spec.dtype);
  uint64_t bits = 0;
  std::memcpy(&bits, tensor.bytes.data() + index * size, size);
  return bits;
}

Real ValueAt(const Tensor& tensor, int64_t index) {
  return std::visit([](auto number) { return static_cast<Real>(number); }, tensor.At(index));
}

Real RoundTo(Real value, DType type) {
  if (!IsFloat(type)) return std::clamp<Real>(std::rint(value), MinOf(type), MaxOf(type));
  if (type == DType::kF32) return static_cast<float>(value);
  if (type == DType::kF64) return static_cast<double>(value);
  if (!std::isfinite(value) || value == 0) return value;
  const auto [digits, max_exponent] = FormatOf(type);
  const int last_place = std::max(std::ilogb(value), 1 - max_exponent) - (digits - 1);
  const Real rounded = std::scalbn(std::rint(std::scalbn(value, -last_place)), last_place);
  return rounded != 0 && std::ilogb(rounded) > max_exponent ? rounded * INFINITY : rounded;
}

Position PositionOf(int64_t index, const Shape& shape) {
  Position position{};
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    position[axis] = index % shape[axis];
  }
  return position;
}

int64_t IndexOf(const Position& position, const Shape& shape) {
  int64_t index = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) index = index * shape[axis] + position[axis];
  return index;
}

size_t QuantizationIndex(const TensorSpec& spec, int64_t index) {
  const std::optional<int64_t>& axis = spec.quantization.axis;
  return axis ? PositionOf(index, spec.shape)[*axis] : 0;
}

Expected Expected::Near(Real value, Real error, DType type) {
  return {RoundTo(value - error, type), RoundTo(value + error, type)};
}

void Expected::AllowFlushing(DType type) {
  constexpr Real kLost = 4096 * 0x1p-126L;
  if (!IsFloat(type) || type == DType::kF16) return;
  low -= kLost;
  high += kLost;
  signed_zero = false;  // A flushed result is a zero of either sign.
}

bool Expected::Allows(const Tensor& y, int64_t index) const {
  if (anything) return true;
  if (bits) return BitsAt(y, index) == *bits;
  if (y.spec.dtype == DType::kBool) return BitsAt(y, index) == low;
  const Real value = ValueAt(y, index);
  if (std::isnan(low)) return std::isnan(value);
  if (signed_zero && IsFloat(y.spec.dtype) && std::signbit(value) != std::signbit(low)) {
    return false;
  }
  return low <= value && value <= high;
}

std::string Expected::ToString() const {
  if (bits) return absl::StrFormat("bits 0x%x", *bits);
  if (low < high) return absl::StrFormat("%.20Lg to %.20Lg", low, high);
  return absl::StrFormat("%.20Lg", low);
}

void FloatSum::Add(Real term) {
  value_ += term;
  if (std::isfinite(term)) magnitude_ += std::abs(term);
  ++terms_;
}

bool FloatSum::MayOverflow() const {
  return magnitude_ * 1.001L >
         (f64_ ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max());
}

Real FloatSum::Error(Real relative) const {
  const Real underflow = f64_ ? 0x1p-1074L : 0x1p-149L;
  return relative * (f64_ ? 0x1p-29L : 1) * magnitude_ + terms_ * underflow;
}

}  // namespace opserve::reference
