// Copies, for the operators that are made of them.
#pragma once

#include "import/onnx/lowering.h"

namespace opserve::onnx {

// x, so many times along an axis.
Value Tiled(Lowering& g, const Value& x, int axis, int64_t times);

}  // namespace opserve::onnx
