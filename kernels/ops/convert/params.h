#pragma once

#include "kernels/common/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

// Where an element finds its scale and zero point: at (index / run) % period in the tables.
PARAMS(ChannelMap) {
  Divisor run;
  Divisor period;
};

PARAMS(ConvertParams) {
  int64_t count;
  Lookahead ahead;
  int64_t nearest;  // Round a float to the nearest integer, instead of toward zero.
  int64_t shift;
  int64_t wrap;
  int64_t least;  // The range of x that does not saturate, as bits of its type.
  int64_t most;
  float x_scale;  // These four serve where there is no table.
  float y_scale;
  int64_t x_zero_point;
  int64_t y_zero_point;
  ChannelMap x_channels;
  ChannelMap y_channels;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
