// Resizing of one axis, or of two neighbouring ones.
#pragma once

#include <vector>

#include "kernels/op.h"
#include "kernels/ops/resample/filter.h"

namespace opserve {

// `axes` are those of x from `first_axis` on. x has a float type, unless the filter takes the
// nearest element. `fill` is the bits of an element outside a crop.
OpPtr MakeResample(const ResampleFilter& filter, int first_axis, std::vector<ResampleAxis> axes,
                   uint64_t fill);

}  // namespace opserve
