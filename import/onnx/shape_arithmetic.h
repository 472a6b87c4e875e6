// The scalar functions that the host computes, with the results that a device would give.
#pragma once

#include <optional>
#include <vector>

#include "kernels/ops/map/functions.h"
#include "opserve/tensor.h"

namespace opserve::onnx {

// Each operand has the elements of y. Nothing if the function, or a value, is left to a device.
std::optional<Tensor> ComputeOnHost(Fn function, DType computes_in,
                                    const std::vector<std::vector<Scalar>>& operands,
                                    const TensorSpec& y);

}  // namespace opserve::onnx
