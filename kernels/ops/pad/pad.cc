#include "kernels/ops/pad/pad.h"

#include "core/status_macros.h"
#include "kernels/common/checks.h"

namespace opserve {
namespace {

// More than any tensor has elements, and few enough that sums cannot overflow.
constexpr int64_t kMaxCount = int64_t{1} << 60;

absl::StatusOr<int64_t> PaddedLength(const TensorSpec& x, const PadOptions& options, int axis) {
  const int64_t before = options.before[axis];
  const int64_t after = options.after[axis];
  const auto refuse = [&](absl::string_view problem) {
    return Invalid("before ", before, " and after ", after, " on axis ", axis, " of x ",
                   ToString(x.shape), " ", problem);
  };
  if (std::max(before, after) > kMaxCount) return refuse("make y too large: its size overflows");
  if (std::min(before, after) < -kMaxCount || Cropped(x.shape[axis], before, after) < 0) {
    return refuse("crop more than there is");
  }
  const int64_t length = x.shape[axis] + before + after;
  if (options.mode != PadMode::kConstant && Cropped(x.shape[axis], before, after) == 0 &&
      length > 0) {
    return refuse(
        absl::StrCat("pad an empty axis, which needs mode constant, not ", Name(options.mode)));
  }
  if (x.quantization.axis == axis && (before != 0 || after != 0)) {
    return refuse("change the quantization axis (x_axis), which must keep its length");
  }
  return length;
}

absl::Status CheckValue(const TensorSpec& x, const PadOptions& options) {
  if (!options.value) return absl::OkStatus();
  const absl::StatusOr<uint64_t> bits = EncodeScalar(*options.value, x.dtype);
  if (!bits.ok()) return Invalid("value ", bits.status().message());
  if (options.mode == PadMode::kConstant || *bits == PadValueBits(x, {})) return absl::OkStatus();
  return Invalid("value applies only to mode constant, not ", Name(options.mode));
}

}  // namespace

uint64_t PadValueBits(const TensorSpec& x, const PadOptions& options) {
  return *EncodeScalar(options.value.value_or(x.quantization.ZeroPointAt(0)), x.dtype);
}

absl::StatusOr<TensorSpec> PadOutput(const TensorSpec& x, const PadOptions& options) {
  const std::string meaning = absl::StrCat("one for each axis of x ", ToString(x.shape));
  RETURN_IF_ERROR(CheckList("before", options.before, x.shape.size(), INT64_MIN, meaning));
  RETURN_IF_ERROR(CheckList("after", options.after, x.shape.size(), INT64_MIN, meaning));
  RETURN_IF_ERROR(CheckValue(x, options));
  TensorSpec y = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    ASSIGN_OR_RETURN(y.shape[axis], PaddedLength(x, options, axis));
  }
  if (const Quantization asked{options.y_scale, options.y_zero_point, options.y_axis};
      asked != Quantization{}) {
    ASSIGN_OR_RETURN(const TensorSpec requantized, CheckSpec("y", {y.dtype, y.shape, asked}));
    if (requantized != y) {
      return Invalid("y_scale and y_zero_point ask for ", ToString(requantized), " from x ",
                     ToString(x), "; pad keeps the quantization, and convert changes it");
    }
  }
  return CheckSpec("y", y);
}

}  // namespace opserve
