#include "kernels/ops/transpose/transpose.h"

#include "core/status_macros.h"
#include "kernels/common/planning.h"
#include "kernels/ops/transpose/params.h"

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

// The axes of y, innermost first, merged where they are neighbours in x too. At least two.
std::vector<TransposeAxis> MergeAxes(const TensorSpec& x, const std::vector<int>& perm,
                                     int64_t jobs) {
  std::vector<TransposeAxis> axes;
  int64_t y_stride = 1;
  const auto add = [&](int64_t length, int64_t x_stride) {
    if (length == 1) return;
    if (!axes.empty() && axes.back().x_stride * axes.back().length.value == x_stride) {
      axes.back().length = DivisorOf(axes.back().length.value * length);
    } else {
      axes.push_back({DivisorOf(length), x_stride, y_stride});
    }
    y_stride *= length;
  };
  for (int a = x.rank() - 1; a >= 0; --a) {
    add(x.shape[perm[a]], Product(x.shape, perm[a] + 1, x.rank()));
  }
  add(jobs, x.elements());
  while (axes.size() < 2) axes.push_back({DivisorOf(1), 1, 1});
  return axes;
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

LaunchPlan PlanTranspose(const TensorSpec& x, const TransposeOptions& options, int64_t jobs,
                         const DeviceTraits& device) {
  std::vector<TransposeAxis> axes = MergeAxes(x, *Permutation(x, options), jobs);
  const auto contiguous = std::find_if(
      axes.begin() + 1, axes.end(), [](const TransposeAxis& axis) { return axis.x_stride == 1; });
  if (contiguous != axes.end()) std::rotate(axes.begin() + 1, contiguous, contiguous + 1);

  TransposeParams params{};
  params.along = axes[0];
  params.across = axes[1];
  // A square tile, unless one side is short.
  const int64_t along_length = params.along.length.value;
  const int64_t across_length = params.across.length.value;
  const int64_t along = std::min(along_length, TILE_SIZE / std::min<int64_t>(across_length, 32));
  const int64_t across = std::min(across_length, TILE_SIZE / along);
  params.along_tile = DivisorOf(along);
  params.across_tile = DivisorOf(across);
  params.along_tiles = DivisorOf(CeilDiv(along_length, along));
  params.across_tiles = DivisorOf(CeilDiv(across_length, across));
  int64_t groups = params.along_tiles.value * params.across_tiles.value;
  for (const TransposeAxis& axis : std::span(axes).subspan(2)) {
    params.outer[params.rank++] = axis;
    groups *= axis.length.value;
  }

  ProgramBuilder program("ops/transpose/transpose.cl", device, GroupSize(device, 256),
                         x.elements() * jobs);
  program.DefineType("X", BitsType(x.dtype));
  LaunchPlan plan;
  plan.launches.push_back(
      program.Call("transpose", {kX, kY}, params, groups * program.group_size()));
  return plan;
}

}  // namespace opserve
