// A product together with the step that makes its a: a depthwise convolution, or a gate on the
// channels. A CPU computes each part of a just before it multiplies it, so a is never in memory.
#pragma once

#include "kernels/ops/product/product.h"

namespace opserve {

// As Op::Inline for the operand a. Null unless it has such a producer, and reads all of its result.
OpPtr MakeFedProductOp(const MatrixProduct& product, const Op& producer);

}  // namespace opserve
