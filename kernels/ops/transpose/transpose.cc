#include "kernels/ops/transpose/transpose.h"

#include "core/status_macros.h"
#include "kernels/common/planning.h"
#include "kernels/copy/strided_copy.h"
#include "kernels/rearrange/rearrange.h"

namespace opserve {
namespace {

// For each axis of y, the axis of x.
absl::StatusOr<std::vector<int>> Permutation(const TensorSpec& x, const TransposeOptions& options) {
  std::vector<int> perm;
  for (int axis = x.rank() - 1; options.perm.empty() && axis >= 0; --axis) perm.push_back(axis);
  for (int64_t axis : options.perm) {
    if (axis < 0) axis += x.rank();
    if (axis < 0 || axis >= x.rank() || std::count(perm.begin(), perm.end(), axis) > 0) break;
    perm.push_back(static_cast<int>(axis));
  }
  if (std::ssize(perm) != x.rank() || options.perm.size() > perm.size()) {
    return Invalid("perm ", ToString(options.perm), " must name each of the ", x.rank(),
                   " axes of x ", ToString(x.shape), " once");
  }
  return perm;
}

// The axes of y, innermost first, merged where they are neighbours in x too.
std::vector<MovedAxis> MergeAxes(const TensorSpec& x, const std::vector<int>& perm, int64_t jobs) {
  std::vector<MovedAxis> axes;
  int64_t y_stride = 1;
  const auto add = [&](int64_t length, int64_t x_stride) {
    if (length == 1) return;
    if (!axes.empty() && axes.back().x_stride * axes.back().length == x_stride) {
      axes.back().length *= length;
    } else {
      axes.push_back({length, x_stride, y_stride});
    }
    y_stride *= length;
  };
  for (int a = x.rank() - 1; a >= 0; --a) {
    add(x.shape[perm[a]], Product(x.shape, perm[a] + 1, x.rank()));
  }
  add(jobs, x.elements());
  return axes;
}

// Whether one job keeps runs of x that need no tables.
bool KeepsLongRuns(const TensorSpec& x, const std::vector<int>& perm, bool cpu) {
  const std::vector<MovedAxis> axes = MergeAxes(x, perm, 1);
  if (axes.empty() || axes[0].x_stride != 1) return false;
  const int64_t bytes = axes[0].length * SizeOf(x.dtype);
  return bytes >= 64 && (cpu || bytes % 16 == 0);
}

}  // namespace

absl::StatusOr<TensorSpec> TransposeOutput(const TensorSpec& x, const TransposeOptions& options) {
  ASSIGN_OR_RETURN(const std::vector<int> perm, Permutation(x, options));
  TensorSpec y = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    y.shape[axis] = x.shape[perm[axis]];
    if (x.quantization.axis == perm[axis]) y.quantization.axis = axis;
  }
  return y;
}

std::vector<int> PermutationOf(size_t rank, const TransposeOptions& options) {
  return *Permutation({DType::kU8, Shape(rank)}, options);
}

int64_t TransposeTableBytes(const TensorSpec& x, const TransposeOptions& options) {
  if (x.elements() == 0) return 0;
  return KeepsLongRuns(x, *Permutation(x, options), /*cpu=*/false) ? 0 : RearrangementTableBytes(x);
}

LaunchPlan PlanTranspose(const TensorSpec& x, const TransposeOptions& options, int64_t jobs,
                         const DeviceTraits& device) {
  const std::vector<int> perm = *Permutation(x, options);
  const std::vector<MovedAxis> axes = MergeAxes(x, perm, jobs);
  if (!KeepsLongRuns(x, perm, IsCpu(device))) return PlanRearrangement({x.dtype, axes}, device);
  StridedCopy copy{x.dtype, kX, kY};
  for (const auto& [length, x_stride, y_stride] : axes) {
    copy.axes.insert(copy.axes.begin(), {length, x_stride, y_stride});
  }
  LaunchPlan plan;
  plan.launches.push_back(PlanStridedCopy(copy, device));
  return plan;
}

}  // namespace opserve
