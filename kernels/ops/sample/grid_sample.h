// Samples of pictures at the points of a grid.
#pragma once

#include "kernels/op.h"

namespace opserve {

struct GridSampling {
  enum class Outside { kZeros, kBorder, kReflection };

  int taps = 2;  // Along each axis: 1 is the nearest pixel, 2 is linear and 4 is cubic.
  Outside outside = Outside::kZeros;
  bool align_corners = false;  // -1 and 1 are the centres of the outer pixels, and not their edges.
};

// x is [N, ..., C] with one to three axes between, each of 1 to 2^24 pixels, and has a float type.
// The grid is [N, ..., axes] in f32, or in f64 if x is. A point starts with the innermost axis.
// y is [N, the grid's axes, C].
OpPtr MakeGridSample(const GridSampling& sampling);

}  // namespace opserve
