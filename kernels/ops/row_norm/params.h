#pragma once

#include "kernels/sweep/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

// The values of METHOD.
#define ROW_NORM_STANDARD 0
#define ROW_NORM_LP 1
#define ROW_NORM_LOG_SOFTMAX 2

// The members of a group on a GPU. Their number shapes the sums, so it is the same on every device,
// and in a smaller work-group each item stands for several.
#define ROW_NORM_MEMBERS 256
// The vectors that a member of held_rows keeps in registers.
#define ROW_NORM_HELD 8

PARAMS(RowNormParams) {
  int64_t rows;
  int64_t length;
  Divisor job_rows;
  // From one job's part of each buffer to the next, and the elements of the whole buffer. An
  // operand that is absent has none.
  int64_t x_stride, scale_stride, bias_stride;
  int64_t x_end, scale_end, bias_end;
  int64_t per_item;   // On a CPU: the rows of one item.
  int64_t team_log2;  // On a GPU: the members that share a row.
  int64_t centered;
  uint32_t power;
  float epsilon;
};

// x is [slabs, channels, inner], and the sweep's rows are the slabs.
PARAMS(LocalResponseParams) {
  Sweep sweep;
  int64_t end;
  int64_t inner;
  int64_t before, after;  // The channels of a window on each side of its own.
  float bias, alpha, beta, size;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
