// Pools, for the operators that are made of them.
#pragma once

#include "import/onnx/operator_table.h"
#include "kernels/ops/pool/pool.h"

namespace opserve::onnx {

// Over the windows that the node's attributes give. Its input has a type that MakePool takes.
Values Pooled(Lowering& g, const Node& node, PoolKind kind, int64_t power = 0);

}  // namespace opserve::onnx
