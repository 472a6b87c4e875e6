// The validation and the launch plan of transpose.
#pragma once

#include "kernels/operators.h"

namespace opserve {

absl::StatusOr<TensorSpec> TransposeOutput(const TensorSpec& x, const TransposeOptions& options);

// For each axis of y, the axis of x. `options` have passed TransposeOutput with an x of that rank.
std::vector<int> PermutationOf(size_t rank, const TransposeOptions& options);

// On any device. Here and below, `x` has passed TransposeOutput.
int64_t TransposeTableBytes(const TensorSpec& x, const TransposeOptions& options);

LaunchPlan PlanTranspose(const TensorSpec& x, const TransposeOptions& options, int64_t jobs,
                         const DeviceTraits& device);

}  // namespace opserve
