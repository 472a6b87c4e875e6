#include "opserve/tensor_spec.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "absl/strings/str_join.h"
#include "core/status_macros.h"

namespace opserve {
namespace {

// Far beyond any memory, yet so far below 2^63 that sums of a few sizes cannot overflow.
constexpr int64_t kMaxBytes = int64_t{1} << 56;

absl::Status CheckShape(absl::string_view name, const TensorSpec& spec) {
  if (spec.shape.size() > kMaxRank) {
    return Invalid(name, " has rank ", spec.shape.size(), "; the most is ", kMaxRank);
  }
  int64_t bytes = SizeOf(spec.dtype);
  for (const int64_t length : spec.shape) {
    if (length < 0) return Invalid(name, " ", ToString(spec.shape), " has a negative length");
    // An empty axis counts as 1, so that the strides of an empty tensor fit too.
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(length, 1), &bytes) || bytes > kMaxBytes) {
      return Invalid(name, " ", ToString(spec.shape), " is too large: its size overflows");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckPairs(absl::string_view name, DType type, const Quantization& q) {
  if (!IsQuantizable(type)) {
    return Invalid(name, " is ", Name(type), " and has a scale (", name,
                   "_scale); only u8, s8, u16, s16 and s32 can be quantized");
  }
  for (const float scale : q.scale) {
    if (!std::isfinite(scale) || scale == 0) {
      return Invalid(name, "_scale is ", scale, "; a scale must be finite and not zero");
    }
  }
  for (const int64_t zero_point : q.zero_point) {
    if (zero_point < MinOf(type) || zero_point > static_cast<int64_t>(MaxOf(type))) {
      return Invalid(name, "_zero_point ", zero_point, " is outside the range of ", Name(type),
                     ", ", MinOf(type), " to ", MaxOf(type));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckAxis(absl::string_view name, const TensorSpec& spec) {
  const Quantization& q = spec.quantization;
  if (!q.axis) {
    if (!q.per_axis()) return absl::OkStatus();
    return Invalid(name, " has several scales or zero points, so ", name,
                   "_axis must say along which axis");
  }
  if (*q.axis < -spec.rank() || *q.axis >= spec.rank()) {
    return Invalid(name, "_axis ", *q.axis, " is not an axis of ", name, " ", ToString(spec.shape));
  }
  const size_t length = spec.shape[*q.axis < 0 ? *q.axis + spec.rank() : *q.axis];
  for (const auto& [field, count] :
       {std::pair("_scale", q.scale.size()), std::pair("_zero_point", q.zero_point.size())}) {
    if (count > 1 && count != length) {
      return Invalid(name, field, " has ", count, " values, but axis ", *q.axis, " of ", name, " ",
                     ToString(spec.shape), " needs 1 or ", length);
    }
  }
  return absl::OkStatus();
}

}  // namespace

int64_t TensorSpec::elements() const {
  int64_t count = 1;
  for (const int64_t length : shape) count *= length;
  return count;
}

absl::StatusOr<TensorSpec> CheckSpec(absl::string_view name, TensorSpec spec) {
  if (static_cast<size_t>(spec.dtype) >= NamesOf(DType{}).size()) {
    return Invalid(name, " has the unknown type ", static_cast<int>(spec.dtype));
  }
  RETURN_IF_ERROR(CheckShape(name, spec));
  Quantization& q = spec.quantization;
  if (!spec.quantized()) {
    if (!q.zero_point.empty()) return Invalid(name, "_zero_point needs ", name, "_scale");
    if (q.axis) return Invalid(name, "_axis needs ", name, "_scale");
    return spec;
  }
  RETURN_IF_ERROR(CheckPairs(name, spec.dtype, q));
  RETURN_IF_ERROR(CheckAxis(name, spec));
  const size_t pairs = std::max(q.scale.size(), q.zero_point.size());
  q.scale.resize(pairs, q.ScaleAt(0));
  q.zero_point.resize(pairs, q.ZeroPointAt(0));
  if (pairs == 1) q.axis.reset();
  if (q.axis && *q.axis < 0) *q.axis += spec.rank();
  return spec;
}

std::string ToString(const Shape& shape) {
  constexpr size_t kMostShown = 16;  // A refused list can be of any length.
  const auto shown = std::span(shape).first(std::min(shape.size(), kMostShown));
  return absl::StrCat("[", absl::StrJoin(shown, ","), shape.size() > kMostShown ? ",...]" : "]");
}

std::string ToString(const TensorSpec& spec) {
  std::string text = absl::StrCat(Name(spec.dtype), " ", ToString(spec.shape));
  const Quantization& q = spec.quantization;
  if (q.per_axis()) {
    absl::StrAppend(&text, " (quantized along axis ", q.axis.value_or(0), ")");
  } else if (spec.quantized()) {
    absl::StrAppend(&text, " (scale ", q.ScaleAt(0), ", zero point ", q.ZeroPointAt(0), ")");
  }
  return text;
}

}  // namespace opserve
