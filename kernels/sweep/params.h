#pragma once

#include "kernels/common/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

// The elements of a vector on a CPU. On a GPU it has one, unless the kernel defines GPU_VECTORS.
#define SWEEP_CPU_LANES 16
#define SWEEP_GPU_LANES 4

// An output of rows with `width` elements each, cut into vectors that lie within one row.
PARAMS(Sweep) {
  int64_t width;
  Divisor across;  // The vectors of a row.
  int64_t vectors;
  int64_t per_item;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
