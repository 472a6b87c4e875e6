#pragma once

#include "kernels/common/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

#define GATHER_MOVES 4  // The units that an item of a GPU moves.

// A job's x is [blocks, length, row] and its y is [blocks, picks, row]. A row and the strides of x
// count units of `unit` bytes.
PARAMS(GatherParams) {
  int64_t unit;
  int64_t count;  // The units of y, for all jobs.
  int64_t span;   // The units that an item of a CPU writes.
  Divisor row;
  Divisor picks;
  Divisor blocks;
  int64_t length;
  int64_t x_job_stride;  // Each is 0 for an operand that is common to the batch.
  int64_t indices_job_stride;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
