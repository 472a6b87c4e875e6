#pragma once

#include "kernels/convolution/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

// Values that an item of the CPU's depthwise_planes copies from x to its private memory.
#define STAGE_SIZE 6144
#define MAX_TAPS 4096
// Outputs of one item of depthwise_looped.
#define LOOPED_ROWS 8

// One of the two axes of the picture.
PARAMS(WindowAxis) {
  int64_t x_length;
  int64_t y_length;
  int64_t taps;
  int64_t stride;
  int64_t dilation;
  int64_t before;  // The border.
  int64_t tile;    // On a CPU: the outputs of one item.
  Divisor tiles;
};

PARAMS(DepthwiseParams) {
  ConvolutionParams c;
  WindowAxis rows;
  WindowAxis columns;
  Lookahead ahead;
  int64_t items;
  int64_t x_count;
  int64_t channels;
  Divisor multiplier;
  Divisor blocks;         // The items that share the filters of one tile.
  int64_t filter_stride;  // In the weights.
  int64_t tap_stride;
  int64_t pad_mode;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
