#pragma once

#include "kernels/common/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

#define INDEXED_AXES 10

// How a scatter joins an update to what is there.
#define SCATTER_REPLACE 0
#define SCATTER_ADD 1
#define SCATTER_MUL 2
#define SCATTER_MIN 3
#define SCATTER_MAX 4

PARAMS(IndexedAxis) {
  Divisor length;
  int64_t stride;
};

PARAMS(LocateParams) {
  int64_t count;  // The places of all jobs.
  int64_t span;   // The places that an item writes.
  int64_t rank;
  int64_t tuple;
  IndexedAxis box[INDEXED_AXES];      // NOLINT(modernize-avoid-c-arrays): Innermost first.
  IndexedAxis indexed[INDEXED_AXES];  // NOLINT(modernize-avoid-c-arrays)
};

// A job's y is [rows, row] and its updates are [updates, row].
PARAMS(ScatterParams) {
  int64_t items;
  int64_t mode;
  int64_t sorted;  // Whether the places have been sorted, so that `order` names their updates.
  int64_t rows;
  int64_t row;
  Divisor updates;
  Divisor strips;  // An item takes one strip of a row's columns.
  int64_t strip;
  int64_t places_job_stride;
  int64_t updates_job_stride;
};

PARAMS(NonZeroParams) {
  int64_t count;  // The elements of all jobs.
  int64_t span;   // The elements that an item reads.
  int64_t rank;
  Divisor elements;
  Divisor lengths[INDEXED_AXES];  // NOLINT(modernize-avoid-c-arrays)
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
