#pragma once

#include "kernels/convolution/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

// The most that depthwise_runs stages on a CPU: numbers, rows, vectors in a row, and weights.
#define STAGE_SIZE 24576
#define STAGE_ROWS 256
#define STAGE_VECTORS 128
#define STAGE_WEIGHTS 24576
// From one staged row to the next with a fixed window, whose addresses are then constants.
#define FIXED_PITCH 656
// The rows whose sums it keeps in registers.
#define RUN_ROWS 7
#define MAX_TAPS 4096
// The local memory in which depthwise_flat stages x and y.
#define FLAT_BYTES 24576
// Outputs of one item of depthwise_looped.
#define LOOPED_ROWS 8

// One of the two axes of the picture.
PARAMS(WindowAxis) {
  int64_t x_length;
  int64_t y_length;
  int64_t taps;
  int64_t stride;
  int64_t dilation;
  int64_t before;  // The border.
  int64_t tile;    // On a CPU: the outputs of one item.
  Divisor tiles;
};

// The runs of x or y in the stage of depthwise_flat.
PARAMS(StagedRuns) {
  int64_t origin, pitch;  // In elements.
  Divisor vectors;        // The most that a run touches.
};

PARAMS(FlatParams) {
  StagedRuns x, y;
  Divisor chunks;  // Of a band.
  Divisor tiles;   // Of a chunk.
  int64_t bands;   // Of all pictures.
  int64_t bands_at_once;
};

PARAMS(DepthwiseParams) {
  ConvolutionParams c;
  WindowAxis rows;
  WindowAxis columns;
  Lookahead ahead;
  int64_t items;
  int64_t x_count;
  int64_t channels;
  Divisor multiplier;
  Divisor blocks;         // The items that share the filters of one tile.
  int64_t filter_stride;  // In the weights.
  int64_t tap_stride;
  int64_t pad_mode;
  // For depthwise_runs.
  Divisor period;         // The filters of a tile.
  int64_t phase, staged;  // The numbers in one phase of a staged row, and in all.
  int64_t column_tiles, tiles_per_item, tiles_ahead;
  // For depthwise_byte_rows and depthwise_flat.
  int64_t tiles, bands_per_group;
  FlatParams flat;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
