// The two forms in which attention's operators take their tensors.
#pragma once

#include "import/onnx/lowering.h"
#include "import/onnx/node.h"

namespace opserve::onnx {

// The inputs of opserve.Attend are Q, Kt, V, the mask, and the condition and the value that replace
// some weights. From here on there are the factors of Q and of Kt, if they have any.
inline constexpr size_t kAttendFactors = 6;

// An input as [batch, heads, sequence, size]. If it is [batch, sequence, heads * size], the
// attribute `heads` says how many there are.
Value InHeads(Lowering& g, const Node& node, size_t input, absl::string_view heads);
// The reverse.
Value WithoutHeads(Lowering& g, const Value& x);

}  // namespace opserve::onnx
