#pragma once

#include "kernels/common/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

// Weights are in fixed point. Taps, rows and columns are taken so many at a time.
#define FIT_FRACTION_BITS 22
#define FIT_RUN 4

// A table has one entry for each position of the result: its first pixel, the number of its taps,
// and their weights, filled up with zeros.
PARAMS(FitAxis) {
  uint32_t start, count;  // The positions that the image covers.
  uint32_t table, entry;  // The table's place, and the length of an entry.
};

// The start of a sheet, which is all that a job brings. Places and lengths are in words, and a
// pixel is one word.
PARAMS(FitHeader) {
  FitAxis down, across;
  uint32_t pixels, pitch;
  uint32_t rows, unused;
};

PARAMS(FitParams) {
  int64_t jobs, sheet_words;
  Divisor bands;                    // Of FIT_RUN rows, as many as a sheet can have.
  Divisor height, runs;             // Of the result. A run is FIT_RUN columns.
  Divisor column_items, run_items;  // The items that share a band, or a row of the result.
  int64_t width, channels;
  int64_t channel_step, pixel_step, row_step;
  uint32_t reversed, fill;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
