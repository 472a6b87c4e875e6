// Softmax along one axis, for the operators that are made of it.
#pragma once

#include "import/onnx/lowering.h"

namespace opserve::onnx {

// x has a float type, and so has the result. A transposed x is read as it lies.
Value Softmax(Lowering& g, const Value& x, int64_t axis);
Value LogSoftmax(Lowering& g, const Value& x, int64_t axis);

// As the operator Softmax of that opset. Before 13, all axes from `axis` on count as one.
Value SoftmaxOfOpset(Lowering& g, const Value& x, int64_t axis, int opset);

}  // namespace opserve::onnx
