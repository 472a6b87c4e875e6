#pragma once

#include "kernels/sweep/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

// A tile of y has this side, and the pixels of x that it needs have two more.
#define WINOGRAD_TILE 4
#define WINOGRAD_SPAN 6

// The sweep's rows are the tiles of all jobs, and its columns the channels.
PARAMS(WinogradParams) {
  Sweep sweep;
  Divisor across, down, job_tiles;            // Tiles.
  int64_t height, width;                      // Of the image that is read or written.
  int64_t top, left;                          // The border of x.
  int64_t tiles_step, residual_step, y_step;  // From one job to the next.
  int64_t has_residual;
  float least, most;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
