#pragma once

#include "kernels/common/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

#define COPY_AXES 12  // A tensor's, the jobs, and the bytes of an element.
#define COPY_LOOPS 3
#define COPY_MOVES 8
#define WIDEST_UNIT 16  // The most bytes that a GPU moves in one access.

// The work-items form a box. Neighbours along an axis start so far apart.
PARAMS(CopyAxis) {
  Divisor items;
  int64_t from_stride;
  int64_t to_stride;
};

// An axis of the copy along which an item takes several steps.
PARAMS(CopyLoop) {
  int64_t length;   // Of the whole axis.
  int64_t spacing;  // How many indices lie between two items (CPU) or two steps (GPU).
  int64_t from_step;
  int64_t to_step;
};

// Offsets, strides and steps count units of `unit` bytes. Axes and loops are innermost first.
PARAMS(CopyParams) {
  int64_t items;
  int64_t unit;
  int64_t from_offset;
  int64_t to_offset;
  int64_t rank;
  int64_t looped_axis;         // A GPU has one loop, along this axis. A CPU's are along the first.
  CopyLoop loops[COPY_LOOPS];  // NOLINT(modernize-avoid-c-arrays)
  CopyAxis axes[COPY_AXES];    // NOLINT(modernize-avoid-c-arrays)
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
