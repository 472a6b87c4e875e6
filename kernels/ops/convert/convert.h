// The validation and the launch plan of convert.
#pragma once

#include "kernels/operators.h"

namespace opserve {

absl::StatusOr<TensorSpec> ConvertOutput(const TensorSpec& x, const ConvertOptions& options);

// `y` is what ConvertOutput gave.
absl::StatusOr<LaunchPlan> PlanConvert(const TensorSpec& x, const TensorSpec& y,
                                       const ConvertOptions& options, int64_t jobs,
                                       const DeviceTraits& device);

}  // namespace opserve
