#pragma once

#include "kernels/convolution/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

// On a CPU, an item takes CPU_PIXELS pixels and at most CPU_FILTERS filters.
#define CPU_PIXELS 16
#define CPU_FILTERS 240
// pointwise_few takes up to so many channels and filters, and so many pixels for each item.
#define FEW_CHANNELS 8
#define FEW_RUN 16384
#define FEW_TURNS 4
// The most quantized products whose sum always fits 32 bits.
#define MAX_NARROW_CHANNELS 32768

// Read only by programs with EPILOGUE.
PARAMS(EpilogueParams) {
  int64_t multiplies;  // Otherwise it adds.
  float least;         // The activation.
  float most;
};

// y[pixel, filter] = sum over channels of x[pixel, channel] * weights[filter, channel]
PARAMS(ProductParams) {
  ConvolutionParams c;
  int64_t pixels;  // Of all pictures.
  int64_t channels;
  Divisor plane;         // Pixels in one picture.
  int64_t filter_tile;   // On a CPU: the filters of one item.
  Divisor filter_tiles;  // In one group of filters.
  EpilogueParams epilogue;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
