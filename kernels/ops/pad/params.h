#pragma once

#include "kernels/common/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

#define MAX_OUTER_AXES 10
// On a GPU, in vectors: the length of a long row, and what an item takes of shorter ones.
#define PAD_LONG_ROW 64
#define PAD_TURNS 4

PARAMS(PadAxis) {
  Divisor y_length;
  int64_t x_length;  // After cropping.
  int64_t before;
  int64_t x_stride;
};

// y is a list of rows. A row is the last padded axis, whose entries are blocks of all later axes.
PARAMS(PadParams) {
  int64_t count;    // Elements of y.
  int64_t x_count;  // Elements of x.
  int64_t x_start;  // The first element of x that cropping leaves.
  uint64_t value;
  Lookahead ahead;
  Divisor row;    // Elements in a row of y,
  int64_t x_row;  // in a row of x,
  int64_t left;   // and in y before those.
  Divisor block;
  int64_t x_blocks;  // x_row / block
  int64_t before;    // left / block
  Divisor run;  // With a zero point for each channel, an element's is at (index / run) % period.
  Divisor period;
  int64_t rank;
  PadAxis outer[MAX_OUTER_AXES];  // NOLINT(modernize-avoid-c-arrays): innermost first.
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
