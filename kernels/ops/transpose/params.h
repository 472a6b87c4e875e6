#pragma once

#include "kernels/common/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

#define MAX_AXES 11

PARAMS(TransposeAxis) {
  Divisor length;
  int64_t x_stride;
  int64_t y_stride;
};

// A group copies one tile of two axes: `along`, on which y is contiguous, and `across`, on which x
// is (or, if that is `along` too, the next axis of y).
PARAMS(TransposeParams) {
  TransposeAxis along;
  TransposeAxis across;
  Divisor along_tile;
  Divisor across_tile;
  Divisor along_tiles;
  Divisor across_tiles;
  int64_t rank;
  TransposeAxis outer[MAX_AXES];  // NOLINT(modernize-avoid-c-arrays): innermost first.
};

// Elements in a tile, at most.
#define TILE_SIZE 2048

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
