// The validation and the launch plan of resize.
#pragma once

#include "kernels/operators.h"

namespace opserve {

absl::StatusOr<TensorSpec> ResizeOutput(const TensorSpec& x, const ResizeOptions& options);

// `x` has passed ResizeOutput.
absl::StatusOr<LaunchPlan> PlanResize(const TensorSpec& x, const ResizeOptions& options,
                                      int64_t jobs, const DeviceTraits& device);

// The two parts of Work, for an `x` that has passed ResizeOutput.
double ResizeArithmetic(const TensorSpec& x, const ResizeOptions& options);
int64_t ResizeTableBytes(const TensorSpec& x, const ResizeOptions& options);

}  // namespace opserve
