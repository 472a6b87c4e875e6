#pragma once

#include "kernels/common/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

// Sums that do not wait for each other.
#define PEAK_CHAINS 12

PARAMS(PeakParams) {
  int64_t steps;  // Of each item.
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
