#include "kernels/reshape/reshape.h"

#include "core/status_macros.h"
#include "kernels/common/planning.h"

namespace opserve {
namespace {

// The axis of `y` whose index is that of the quantization axis of `x`, for every element.
absl::StatusOr<int64_t> MatchingAxis(const TensorSpec& x, const Shape& y) {
  const auto axis = static_cast<int>(*x.quantization.axis);
  for (int candidate = 0; candidate < std::ssize(y); ++candidate) {
    if (y[candidate] == x.shape[axis] && Product(y, 0, candidate) == Product(x.shape, 0, axis)) {
      return candidate;
    }
  }
  return Invalid("shape ", ToString(y), " splits or merges axis ", axis, " of x ",
                 ToString(x.shape), ", along which it is quantized (x_axis)");
}

}  // namespace

absl::StatusOr<TensorSpec> ReshapeOutput(const TensorSpec& x, const ReshapeOptions& options) {
  TensorSpec y{x.dtype, options.shape};
  if (std::count(y.shape.begin(), y.shape.end(), -1) > 1) {
    return Invalid("shape ", ToString(y.shape), " may hold only one -1");
  }
  const auto free_axis = std::find(y.shape.begin(), y.shape.end(), -1);
  if (free_axis != y.shape.end()) *free_axis = 1;
  RETURN_IF_ERROR(CheckSpec("shape", y).status());
  if (free_axis != y.shape.end()) {
    if (y.elements() == 0) {
      return Invalid("shape ", ToString(options.shape),
                     " holds a 0, so its -1 could be any length");
    }
    *free_axis = x.elements() / y.elements();
  }
  if (y.elements() != x.elements()) {
    return Invalid("shape ", ToString(options.shape), " does not fit the ", x.elements(),
                   " elements of x ", ToString(x.shape));
  }
  y.quantization = x.quantization;
  if (x.quantization.axis) {
    ASSIGN_OR_RETURN(y.quantization.axis, MatchingAxis(x, y.shape));
  }
  return y;
}

}  // namespace opserve
