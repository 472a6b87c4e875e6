#include "kernels/ops/reduce/reduce.h"

#include "core/status_macros.h"
#include "kernels/common/checks.h"

namespace opserve {
namespace {

absl::Status CheckRounding(Reduction reduction, const TensorSpec& x, const TensorSpec& y,
                           Rounding rounding) {
  if (reduction != Reduction::kMean || IsFloat(x.dtype)) {
    return Invalid("rounding ", Name(rounding), " applies only to the mean of integers, and x is ",
                   ToString(x));
  }
  if (rounding == Rounding::kTruncate && y.quantization != x.quantization) {
    return Invalid("rounding truncate needs y_scale and y_zero_point to stay those of x ",
                   ToString(x));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<bool>> ReducedAxes(const TensorSpec& x, const ReduceOptions& options) {
  std::vector<bool> reduced(x.rank(), !options.axes);
  for (const int64_t axis : options.axes.value_or(Shape{})) {
    if (axis < -x.rank() || axis >= x.rank()) {
      return Invalid("axes holds ", axis, ", but x ", ToString(x.shape),
                     x.rank() == 0
                         ? " has no axes"
                         : absl::StrCat(" has the axes ", -x.rank(), " to ", x.rank() - 1));
    }
    reduced[axis < 0 ? axis + x.rank() : axis] = true;
  }
  return reduced;
}

absl::StatusOr<TensorSpec> ReduceOutput(Reduction reduction, const TensorSpec& x,
                                        const ReduceOptions& options) {
  if (x.dtype == DType::kBool) return Invalid("x is bool; convert it to a number type first");
  RETURN_IF_ERROR(CheckPerTensor("x", x));
  ASSIGN_OR_RETURN(const std::vector<bool> reduced, ReducedAxes(x, options));
  TensorSpec y{x.dtype, {}, x.quantization};
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!reduced[axis]) y.shape.push_back(x.shape[axis]);
    if (reduced[axis] && options.keep_dims) y.shape.push_back(1);
    if (reduced[axis] && x.shape[axis] == 0 && reduction == Reduction::kMean && !IsFloat(x.dtype)) {
      return Invalid("axes include the empty axis ", axis, " of x ", ToString(x),
                     ", and no integer is the mean of no elements");
    }
  }
  if (!options.y_scale.empty() || !options.y_zero_point.empty()) {
    if (!x.quantized()) {
      return Invalid("y_scale and y_zero_point apply only if x is quantized (x_scale), and x is ",
                     ToString(x));
    }
    ASSIGN_OR_RETURN(y, PerTensorOutput("y", std::move(y), options.y_scale, options.y_zero_point));
  }
  if (options.rounding) RETURN_IF_ERROR(CheckRounding(reduction, x, y, *options.rounding));
  return y;
}

}  // namespace opserve
