#pragma once

#include "kernels/common/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

// One pass resizes the middle axis of [outer, length, inner]. For each output index, one table
// holds the first input index and the number of taps, and another has room for `taps` weights.
PARAMS(ResizeParams) {
  int64_t count;  // Elements of the output.
  int64_t x_length;
  Divisor y_length;
  Divisor inner;
  int64_t taps;
  int64_t run;  // Outputs of one item, if the pass is a launch of its own.
};

// A tile is a strip of whole pixels in some rows of y. The rows of all planes count as one list.
// The most outputs in a line of a CPU, their weights, and the numbers that they read.
#define LINE_OUTPUTS 1024
#define LINE_WEIGHTS 16384
#define LINE_INPUTS 4096
// The same for a tile of a GPU, and the rows that an item takes at once there.
#define TILE_INPUT_BYTES 16384
#define TILE_ROWS 256
#define BLOCK_ROWS 8
// The neighbouring columns that it reads, by the size of an element.
#define TILE_SIDE(size) ((size) == 1 ? 4 : 2)
// There a row has its place in so many bits of a word, and the count of its taps in the others.
#define PLACE_BITS 22
// The items that share one wide pixel there, and the channels that each takes at once.
#define PIXEL_TEAM 16
#define PIXEL_STEPS 4

PARAMS(ResizeTileParams) {
  ResizeParams down, across;
  Lookahead ahead;
  int64_t rows, x_count;
  int64_t pixels;  // Of a strip, or of a CPU's item in resize_pixels.
  Divisor strips;
  Divisor outputs, inputs;  // The most of a strip, in one row.
  Divisor sides;            // On a GPU: the items that read those inputs.
  Divisor parts;            // Of a pixel, in a GPU's resize_pixels.
  int64_t tile_rows;
  int64_t line_rows;  // A CPU takes so many short rows as one line.
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
