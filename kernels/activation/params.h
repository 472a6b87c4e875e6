#pragma once

#include "kernels/common/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

// As in FusedActivation.
PARAMS(ActivationParams) {
  uint32_t function;  // kIdentity becomes a kClip with no bounds.
  uint32_t rescales;
  float least, most;
  float scale, shift;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
