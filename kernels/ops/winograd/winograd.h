// A 3x3 convolution with a quarter of the multiplications: the tiles of x are transformed, 36
// matrix products mix their channels, and those are transformed back. All is f32, with the channels
// last.
#pragma once

#include "kernels/op.h"
#include "kernels/ops/winograd/params.h"

namespace opserve {

inline constexpr int64_t kWinogradPlanes = int64_t{WINOGRAD_SPAN} * WINOGRAD_SPAN;
// The channels must be a multiple of it.
inline constexpr int64_t kWinogradChannels = SWEEP_CPU_LANES;

// [planes, 9]: what each tap of a filter adds to each plane of its transform.
std::vector<float> WinogradWeightTransform();

// From x [images, height, width, channels] to [planes, tiles, channels]. `y` is the shape of the
// convolution's result, and x has a border of zeros that is `top` and `left` wide before it.
OpPtr MakeWinogradInOp(Shape y, int64_t top, int64_t left);

// From the products [planes, tiles, filters], a constant bias and any residual to
// clip(y + bias + residual). The residual has the shape `y`.
OpPtr MakeWinogradOutOp(Shape y, float least, float most);

}  // namespace opserve
