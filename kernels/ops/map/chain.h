// Most maps are chains: each step takes only operands, numbers and the result of the step before.
// A GPU keeps those in registers, where other expressions go through its slow private memory.
#pragma once

#include "kernels/ops/map/params.h"

namespace opserve {

// If the expression is a chain in f32 over aligned vectors, rewrites its steps for chain_gpu.cl.
bool RewriteAsChain(ExpressionParams& params);

}  // namespace opserve
