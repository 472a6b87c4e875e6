// A Map: one scalar expression over two operands that broadcast, and then an activation.
#pragma once

#include "kernels/op.h"
#include "kernels/ops/arithmetic/params.h"

namespace opserve {

absl::StatusOr<TensorSpec> MapOutput(const TensorSpec& x, const TensorSpec& other);

// The shape of y, for operands that broadcast.
Dims BroadcastLengths(const Dims& x, const Dims& other);

// The operands of `call` have passed MapOutput.
absl::StatusOr<LaunchPlan> PlanMap(MapExpression expression, Activation activation,
                                   const Invocation& call, const DeviceTraits& device);

}  // namespace opserve
