// Whether a lowering copies a view, or computes a list on the device, depends on the lengths.
#pragma once

#include <utility>
#include <vector>

#include "graph/graph.h"

namespace opserve::onnx {

// Operators, each with its one operand, whose programs the model of `example` may need at other
// lengths.
std::vector<std::pair<OpPtr, TensorSpec>> IncidentalOps(const Graph& example);

}  // namespace opserve::onnx
