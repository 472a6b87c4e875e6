#pragma once

#include "kernels/common/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

// The members of a group that sums rows on a GPU. Their number shapes the sum, so it is the same on
// every device, and in a smaller work-group each item stands for several.
#define ROW_MEMBERS 128
// Elements of x in a tile of reduce_slabs, times their size.
#define SLAB_TILE_BYTES 8192
// Columns that one item of the CPU's reduce_columns takes.
#define COLUMN_STRIP 1024
// The most terms in one lane on a CPU. Bytes add up in 16 bits there, which hold no more.
#define CPU_CHAIN 128
// Rows that reduce_columns reads side by side.
#define BAND_ROWS 8

// How a complete sum becomes an element of y.
PARAMS(ReduceEnding) {
  int64_t divisor;  // The number of terms for a mean, else 1.
  int64_t empty;    // There are no terms.
  int64_t truncate;
  int64_t x_zero_point;
  int64_t y_zero_point;
  int64_t rescale;  // By `multiplier`, which is also mantissa * 2^exponent, with the divisor in it.
  int64_t in_float;  // Float arithmetic is exact for these integers, or close enough.
  uint64_t mantissa;
  int64_t exponent;
  float multiplier;  // Without `rescale`: 1 / divisor, which one step of `correction` makes exact.
  float correction;
  float float_divisor;
  float least;  // Of y, from its zero point.
  float most;
  float unused;
};

// One pass sums [slabs, length, inner] into [slabs, splits, inner].
PARAMS(ReduceParams) {
  int64_t count;      // Elements of the input.
  int64_t outputs;    // slabs * width
  int64_t slab;       // length * inner
  Divisor width;      // splits * inner
  int64_t segment;    // Rows: the elements in each split. Slabs and short columns: the length.
  int64_t team_log2;  // On a GPU: the items that share an output.
  int64_t per_item;   // The slabs, segments or outputs of one item (CPU) or one group (GPU).
  Divisor strips;     // Columns on a CPU.
  int64_t last;       // The sums are complete, and go to y.
  ReduceEnding ending;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
