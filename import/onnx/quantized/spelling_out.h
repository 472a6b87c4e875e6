// ONNX has two ways to write a quantized model. This turns the one into the other.
#pragma once

#include "import/onnx/program.h"

namespace opserve::onnx {

// Replaces QLinearConv and its like, also those of ONNX Runtime's own domain, by DequantizeLinear,
// the float operator and QuantizeLinear.
void SpellOutQuantized(Program& program);

}  // namespace opserve::onnx
