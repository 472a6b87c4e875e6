// Softmax along one axis, for the operators that are made of it.
#pragma once

#include "import/onnx/lowering.h"

namespace opserve::onnx {

// x has a float type, and so has the result. A transposed x is read as it lies.
Value Softmax(Lowering& g, const Value& x, int64_t axis);
Value LogSoftmax(Lowering& g, const Value& x, int64_t axis);

}  // namespace opserve::onnx
