#pragma once

#include "kernels/common/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

// What all convolutions have in common.
PARAMS(ConvolutionParams) {
  int64_t filters;
  int64_t has_bias;
  int64_t activates;
  int64_t x_zero_point;
  int64_t y_zero_point;
  float least;  // The activation. If y is quantized: in steps from its zero point, within its type.
  float most;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
