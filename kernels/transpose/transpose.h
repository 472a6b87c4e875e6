// transpose: reorders the axes.
#pragma once

#include "kernels/operators.h"

namespace opserve {

absl::StatusOr<TensorSpec> TransposeOutput(const TensorSpec& x, const TransposeOptions& options);

// `x` has passed TransposeOutput.
LaunchPlan PlanTranspose(const TensorSpec& x, const TransposeOptions& options, int64_t jobs,
                         const DeviceTraits& device);

}  // namespace opserve
