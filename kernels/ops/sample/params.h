#pragma once

#include "kernels/sweep/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

// What a grid finds outside x.
#define GRID_ZEROS 0
#define GRID_BORDER 1
#define GRID_REFLECTION 2

// The two kernels read channels-last pictures, and the rows of their sweeps are the pixels of y. A
// stride leads from one job's part of a buffer to the next.

PARAMS(GridSampleParams) {
  Sweep sweep;
  int64_t end;
  int64_t x_stride, grid_stride;
  Divisor job_pixels, picture_pixels;  // Of y.
  int64_t lengths[3];                  // Of x, from the innermost on, like a point of the grid.
  int64_t outside;
  int64_t align_corners;
};

PARAMS(RoiAlignParams) {
  Sweep sweep;
  int64_t end;
  int64_t x_stride, boxes_stride, pictures_stride;
  int64_t pictures, height, width;  // Of x.
  Divisor boxes, rows, columns;     // Of y.
  int64_t samples;
  int64_t maximum;
  uint32_t half_pixel;
  float scale;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
