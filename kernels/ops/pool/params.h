#pragma once

#include "kernels/sweep/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

// The values of METHOD.
#define POOL_MAX 0
#define POOL_MAX_AND_INDEX 1
#define POOL_MEAN 2
#define POOL_NORM 3

PARAMS(PoolAxisParams) {
  int64_t length;
  Divisor outputs;
  int64_t taps;
  int64_t stride;
  Divisor dilation;
  int64_t before;
  // A mean is over the taps from `counted_from` up to `counted_to`, which may lie in the border.
  int64_t counted_from, counted_to;
  int64_t index_step;  // What a step along this axis adds to the index of a maximum.
};

// x is [pictures, depth, height, width, channels], and the sweep's rows are the pixels of y.
PARAMS(PoolParams) {
  Sweep sweep;
  int64_t end;
  PoolAxisParams axes[3];
  Divisor job_pictures;
  int64_t power;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
