// resize: bilinear scaling with half-pixel centres.
#pragma once

#include "kernels/operators.h"

namespace opserve {

absl::StatusOr<TensorSpec> ResizeOutput(const TensorSpec& x, const ResizeOptions& options);

// `x` has passed ResizeOutput.
absl::StatusOr<LaunchPlan> PlanResize(const TensorSpec& x, const ResizeOptions& options,
                                      int64_t jobs, const DeviceTraits& device);

}  // namespace opserve
