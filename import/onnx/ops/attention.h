// The two forms in which attention's operators take their tensors.
#pragma once

#include "import/onnx/lowering.h"
#include "import/onnx/node.h"

namespace opserve::onnx {

// An input as [batch, heads, sequence, size]. If it is [batch, sequence, heads * size], the
// attribute `heads` says how many there are.
Value InHeads(Lowering& g, const Node& node, size_t input, absl::string_view heads);
// The reverse.
Value WithoutHeads(Lowering& g, const Value& x);

}  // namespace opserve::onnx
