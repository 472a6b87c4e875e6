// The usual depthwise convolutions of models. Unlike depthwise_conv, it has any fused activation,
// and a CPU can compute it inside the pointwise convolution that follows.
#pragma once

#include "kernels/activation/activation.h"
#include "kernels/op.h"
#include "kernels/ops/filter/params.h"

namespace opserve {

// The operands are x [images, height, width, channels], the constant weights [taps down, taps
// across, channels], and the constant bias [channels]. No length is 0.
OpPtr MakeFilterOp(const FilterWindow& window);

// It does not depend on the size of the image.
bool SuitsFilter(DType type, const FilterWindow& window);

// Null unless `op` is a filter.
const FilterWindow* WindowOfFilter(const Op& op);

}  // namespace opserve
