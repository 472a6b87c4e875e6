// The validation and the launch plan of separable_conv.
#pragma once

#include "kernels/operators.h"

namespace opserve {

// `operands` has all five entries.
absl::StatusOr<TensorSpec> SeparableOutput(const Operands& operands,
                                           const SeparableConvOptions& options);

absl::StatusOr<LaunchPlan> PlanSeparable(const Operands& operands,
                                         const SeparableConvOptions& options, int64_t jobs,
                                         const DeviceTraits& device);

}  // namespace opserve
