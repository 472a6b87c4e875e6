#pragma once

#include "kernels/ops/filter/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

// A packed matrix is [columns / PANEL][depth][PANEL], with zeros after its last column.
#define PANEL 16
// The jobs, and all axes of y but the last.
#define PRODUCT_AXES 10
#define PRODUCT_WINDOWS 3

// The most that one item of a CPU takes at once. Its sums must fit if the depth has several parts.
#define PRODUCT_ROWS 96
#define PRODUCT_SUMS (96 * 512)
#define PRODUCT_DEPTH 256
#define PRODUCT_TILE_ROWS 6

// What a launch does on a CPU, if it does not multiply: see errands.h.
#define PRODUCT_TASK_FILTER 1
#define PRODUCT_TASK_MEAN 2
#define PRODUCT_MEAN_COLUMNS 256

// What a CPU computes a from, as it needs it.
#define PRODUCT_FEEDS_FILTER 1
#define PRODUCT_FEEDS_GATE 2

// The elements from one index to the next in each buffer.
PARAMS(ProductAxis) {
  Divisor length;
  int64_t a, b, bias, residual, y;
};

// Along a spatial axis, tap t of output i reads pixel i * stride + t * dilation - before.
PARAMS(ProductWindow) {
  Divisor taps;
  int64_t pixels, stride, dilation, before;
  int64_t step;  // The elements from one pixel to the next.
};

PARAMS(MatrixProductParams) {
  uint64_t relay;  // See Launch::relays. A relay itself has 0 in all other fields.
  // Innermost first. Those up to `row_axes` share one matrix b, and the first `windows` of them are
  // spatial. The others count the matrices.
  ProductAxis axes[PRODUCT_AXES];
  union {
    ProductWindow window[PRODUCT_WINDOWS];
    FilterWindow filter;  // With PRODUCT_FEEDS_FILTER or PRODUCT_TASK_FILTER.
    Divisor gated_rows;   // With PRODUCT_FEEDS_GATE: those that share one row of the gate.
  };
  ActivationParams activation;
  uint32_t windows, row_axes;
  uint32_t all_axes, feeds;
  uint32_t has_bias, has_residual;
  // On a GPU: whether a is made of aligned chunks of 16 bytes, and whether y and its addends are
  // made of aligned vectors, with one bias for all rows.
  uint32_t a_in_chunks, stores_vectors;
  // On a CPU: whether y and its addends have their columns side by side, with one bias for all rows
  // and no scale.
  uint32_t stores_plainly;
  uint32_t task;
  float scale;
  uint32_t joined_taps;  // So many of the innermost taps have their channels in one run.

  int64_t rows, columns;
  int64_t depth;  // Taps times channels.
  Divisor channels;
  int64_t a_start, bias_start, residual_start;
  int64_t a_step, bias_step, residual_step;  // Along the last axis.
  int64_t a_count;                           // All elements of its buffer.

  Divisor row_tiles, column_tiles;
  uint32_t row_tile, column_tile;
  int64_t part;  // On a CPU: so much of the depth is multiplied at once.
};

PARAMS(PackAxis) {
  Divisor length;
  int64_t step;
};

PARAMS(PackParams) {
  // Innermost first: the axes of the depth, and then those that count the matrices.
  PackAxis axes[PRODUCT_AXES];
  int64_t depth_axes, all_axes;
  int64_t start, columns, column_step;
  Divisor depth, panels;
  int64_t lines;  // Of PANEL elements.
  int64_t lines_per_item;
};

// Tap t of pixel i of x falls on pixel i * stride + t * dilation - before of y.
PARAMS(OverlapAxis) {
  Divisor y_length, stride;
  int64_t x_length, taps, dilation, before;
};

PARAMS(OverlapParams) {
  OverlapAxis axes[PRODUCT_WINDOWS];  // Innermost first.
  Divisor filters;                    // Of a group.
  Divisor groups, images;
  int64_t units, units_per_item;  // A CPU's unit is a pixel of y, and a GPU's is an element.
  int64_t x_job_stride, bias_job_stride, has_bias;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
