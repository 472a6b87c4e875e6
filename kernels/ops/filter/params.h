#pragma once

#include "kernels/activation/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

// A CPU's tile is so many neighbouring pixels of a row of y, on one vector of channels.
#define FILTER_PIXELS 7
#define FILTER_CPU_LANES 16  // The most.
#define FILTER_GPU_LANES 4

// Pixel i of y has its first tap on pixel i * stride - before of x.
PARAMS(FilterAxis) {
  Divisor y_length;
  uint32_t x_length, taps, stride, before;
};

PARAMS(FilterWindow) {
  FilterAxis down, across;
  int64_t channels;
  ActivationParams activation;
  float scale;  // Of weights of 16 bits, whose type could not hold the product. Otherwise 1.
  float unused;
};

PARAMS(FilterParams) {
  FilterWindow window;
  int64_t pixels;    // Of all of y.
  int64_t per_item;  // On a CPU: the pixels of an item.
  int64_t items;
  // On a GPU: an item's place counts these, and then the images.
  Divisor vectors, column_tiles, row_tiles;
  Lookahead ahead;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
