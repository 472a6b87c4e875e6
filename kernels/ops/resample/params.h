#pragma once

#include "kernels/sweep/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

// The inputs of one position of y. It has none if it lies outside a crop.
PARAMS(ResampleSpan) {
  int64_t first;
  int64_t count;
};

// One for each position of y: a span, and `taps` weights.
PARAMS(ResampleAxisParams) {
  int64_t length;
  Divisor outputs;
  int64_t taps;
};

// x is [slabs, height, width, inner], and the sweep's rows are the pixels of y.
PARAMS(ResampleParams) {
  Sweep sweep;
  int64_t end;
  ResampleAxisParams height, width;
  uint64_t fill;  // The bits of an element outside a crop.
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
