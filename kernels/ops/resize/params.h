#pragma once

#include "kernels/common/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

// Outputs of one item on a CPU.
#define CPU_RUN 2048

// One pass resizes the middle axis of [outer, length, inner]. For each output index, one table
// holds the first input index and the number of taps, and another has room for `taps` weights.
PARAMS(ResizeParams) {
  int64_t count;  // Elements of the output.
  int64_t x_length;
  Divisor y_length;
  Divisor inner;
  int64_t taps;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
