// The operators that may come before a DequantizeLinear instead of after it.
#pragma once

#include "import/onnx/operator_table.h"
#include "import/onnx/quantized/quantized.h"

namespace opserve::onnx {

// Lowers a node whose data are the stored numbers of `x`, or of others like it. The results are in
// the same units, unless they are indices. Nothing if the operator needs the real numbers.
std::optional<Values> OnStored(Lowering& g, const Operator& op, const Node& node,
                               const Quantized& x);

inline bool GivesIndices(const Node& node) {
  return node.type() == "ArgMax" || node.type() == "ArgMin";
}

}  // namespace opserve::onnx
