// The validation and the launch plan of the reductions.
#pragma once

#include "kernels/operators.h"

namespace opserve {

enum class Reduction { kMean, kSum, kSumSquare };

absl::StatusOr<TensorSpec> ReduceOutput(Reduction reduction, const TensorSpec& x,
                                        const ReduceOptions& options);

// For each axis of `x`, whether it is reduced.
absl::StatusOr<std::vector<bool>> ReducedAxes(const TensorSpec& x, const ReduceOptions& options);

// `y` is what ReduceOutput gave. The order of each sum depends on the shape of x and the class of
// the device alone.
absl::StatusOr<LaunchPlan> PlanReduce(Reduction reduction, const TensorSpec& x, const TensorSpec& y,
                                      const ReduceOptions& options, int64_t jobs,
                                      const DeviceTraits& device);

}  // namespace opserve
