// The second half of a transposed convolution.
#pragma once

#include "kernels/ops/product/product.h"

namespace opserve {

// Its operands are x [images, pixels..., groups, taps * filters] and an optional bias
// [groups * filters], in f32 or f64. Each pixel of y [images, lengths..., groups, filters] is the
// sum of the taps that fall on it.
OpPtr MakeOverlapOp(std::vector<Sliding> windows, Shape lengths);

}  // namespace opserve
