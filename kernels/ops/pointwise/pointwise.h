// The validation and the launch plan of pointwise_conv.
#pragma once

#include "kernels/convolution/convolution.h"
#include "kernels/convolution/tiled_product.h"
#include "kernels/operators.h"

namespace opserve {

absl::StatusOr<TensorSpec> PointwiseOutput(const Convolution& tensors,
                                           const PointwiseConvOptions& options);

// `y` is what PointwiseOutput gave.
absl::StatusOr<LaunchPlan> PlanPointwise(const Convolution& tensors, const TensorSpec& y,
                                         const PointwiseConvOptions& options, int64_t jobs,
                                         const DeviceTraits& device,
                                         const ProductEpilogue& epilogue = {});

}  // namespace opserve
