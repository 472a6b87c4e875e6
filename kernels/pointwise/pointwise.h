// pointwise_conv: a 1x1 convolution, or a fully connected layer.
#pragma once

#include "kernels/convolution/convolution.h"
#include "kernels/operators.h"

namespace opserve {

absl::StatusOr<TensorSpec> PointwiseOutput(const Convolution& tensors,
                                           const PointwiseConvOptions& options);

// `y` is what PointwiseOutput gave.
absl::StatusOr<LaunchPlan> PlanPointwise(const Convolution& tensors, const TensorSpec& y,
                                         const PointwiseConvOptions& options, int64_t jobs,
                                         const DeviceTraits& device);

}  // namespace opserve
