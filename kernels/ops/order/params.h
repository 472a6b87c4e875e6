#pragma once

#include "kernels/common/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

#define SORT_FIRST_RUN 32  // The elements that a GPU ranks by comparing each with each.
#define SCAN_PARTS 256     // A group of a GPU takes so many parts of a line at a time,
#define SCAN_STEPS 8       // each of so many elements.
#define SCAN_STRIP 64      // The columns that an item of a CPU carries along.

// On a GPU, a row is cut into runs. Each has the sorted first `slots` of `span` elements.
PARAMS(SortParams) {
  int64_t items;
  int64_t rows;
  int64_t length;
  int64_t k;
  int64_t largest;
  int64_t span;  // On a CPU, the rows that an item sorts.
  Divisor runs;
  Divisor slots;
};

// x is [blocks, length, columns], for all jobs.
PARAMS(ScanParams) {
  int64_t lines;  // One for each block and strip of columns.
  int64_t span;   // The lines that an item of a CPU takes.
  int64_t length;
  int64_t columns;
  Divisor strips;
  int64_t exclusive;
  int64_t reverse;
};

PARAMS(SuppressionParams) {
  int64_t lists;  // One for each job, image and class.
  Divisor classes;
  Divisor images;
  int64_t boxes;
  int64_t most;
  int64_t centred;
  int64_t has_least_score;
  int64_t boxes_job_stride;
  int64_t scores_job_stride;
  int64_t overlap_job_stride;
  int64_t least_score_job_stride;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
