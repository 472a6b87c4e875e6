// reshape: the same bytes under another shape. It has no kernel.

#include <numeric>

#include "kernels/common/planning.h"
#include "kernels/public_op.h"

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

class ReshapeOp : public PublicOp<ReshapeOptions> {
 public:
  using PublicOp::PublicOp;

  absl::StatusOr<TensorSpec> Output(const Operands& operands) const override {
    return ReshapeOutput(*operands[0], options());
  }

  Dims OutputLengths(std::span<const Dims> operands) const override {
    Dims y(options().shape.begin(), options().shape.end());
    const auto product = [](const Dims& dims) {
      return std::accumulate(dims.begin(), dims.end(), Dim(1), std::multiplies());
    };
    if (const auto open = std::ranges::find(y, Dim(-1)); open != y.end()) {
      *open = 1;
      *open = product(operands[0]) / product(y);
    }
    return y;
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation&, const DeviceTraits&) const override {
    return LaunchPlan{};
  }

  bool IsView() const override { return true; }
};

}  // namespace

void AddReshapeOps(OpRegistry& registry) { registry.Add<ReshapeOp>(); }

}  // namespace opserve
