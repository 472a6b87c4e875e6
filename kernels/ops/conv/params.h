#pragma once

#include "kernels/convolution/product_params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

// One of the two axes of the picture.
PARAMS(ConvAxis) {
  int64_t x_length;
  Divisor y_length;
  Divisor taps;
  int64_t stride;
  int64_t dilation;
  int64_t before;  // The border.
  Divisor period;  // Of a reflected border.
};

// The "channels" of the product are the terms of one sum, in the order of ohwi weights: by the row
// of the tap, then its column, and innermost the channel.
PARAMS(ConvParams) {
  ProductParams product;
  ConvAxis rows;
  ConvAxis columns;
  int64_t x_channels;
  Divisor groups;
  Divisor group_channels;
  int64_t group_filters;
  int64_t pad_mode;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
