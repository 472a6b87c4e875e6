// Local response normalization.
#pragma once

#include "kernels/op.h"

namespace opserve {

// x / (bias + alpha / size * s)^beta, where s sums the squares of `size` neighbours along `axis`.
// An even window has one more after its element than before it. x has a float type.
OpPtr MakeLocalResponse(int axis, int64_t size, float bias, float alpha, float beta);

}  // namespace opserve
