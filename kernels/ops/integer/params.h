#pragma once

#include "kernels/common/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

// A packed matrix is [columns / INTEGER_PANEL][depth / 4][INTEGER_PANEL] words. A word has four
// terms of the depth as s8, and zeros follow the last term and the last column.
#define INTEGER_PANEL 16
// With more terms, a sum could pass 31 bits.
#define INTEGER_DEPTH 32768
// An item of a CPU copies its rows into a stage, each to a multiple of INTEGER_LINE bytes.
#define INTEGER_ROWS 96
#define INTEGER_TILE_ROWS 6
#define INTEGER_LINE 64
#define INTEGER_STAGE (INTEGER_TILE_ROWS * INTEGER_DEPTH)
// A group of a GPU has two items for each of its rows, or on the matrix units one.
#define INTEGER_GPU_COLUMNS 64

#define INTEGER_SUM_BITS 20

// Tap t of output i reads pixel i * stride + t * dilation - before.
PARAMS(IntegerAxis) {
  Divisor outputs, taps;
  int64_t pixels, stride, dilation, before;
};

// An operand with a number for each column, or one for all. `step` is 1 or 0.
PARAMS(ColumnOperand) { int64_t step, job_stride; };

// As in IntegerEnding.
PARAMS(IntegerStoreParams) {
  ColumnOperand scale, bias;
  int64_t residual_job_stride;
  float least, most;
  float own_scale, residual_scale;
  float last_least, last_most;
  float residual_shift;    // Minus its zero point, as u8, times its scale.
  uint32_t residual_flip;  // 0x80 turns s8 into u8.
  uint32_t has_residual, zero_point;
};

PARAMS(IntegerPackParams) {
  int64_t start, job_stride, matrix_step, depth_step, column_step;
  int64_t depth, words, columns, items;
  Divisor padded_columns, matrices;
  int64_t flip;  // 0x80 turns u8 into s8.
};

// A group takes a block of one matrix of one job. Jobs that differ only in a count as one.
PARAMS(IntegerProductParams) {
  IntegerStoreParams store;
  IntegerAxis down, across;
  Divisor channels, row_tiles, column_tiles, matrices;
  int64_t windowed;
  int64_t rows, columns, depth, row_tile, column_tile;
  int64_t a_count, a_job, a_matrix, a_pixel, a_zero_job;
  int64_t y_job, y_matrix, y_row;
  int64_t b_job, sums_job;  // In words.
  ColumnOperand b_zero;
  uint32_t a_flip, b_flip;
  int64_t has_b_zero;
};

PARAMS(IntegerFilterParams) {
  IntegerStoreParams store;
  IntegerAxis down, across;
  Divisor vectors, tiles, bands, job_images;
  int64_t channels, x_count, x_job, x_zero_job;
  int64_t units, units_per_item;
};

PARAMS(DynamicParams) {
  int64_t elements, per_part;  // Of a job.
  Divisor parts;
};

PARAMS(IntegerSumParams) {
  int64_t elements, per_item, job_stride[2];  // Jobs that differ in both operands count as one.
  Divisor items;                              // Of a job.
  int64_t jobs, zero_points[2], multipliers[3], shifts[3];
  int64_t flip, least, most, zero_point;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
