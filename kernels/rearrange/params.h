#pragma once

#include "kernels/common/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

#define REARRANGE_AXES 11
// A GPU's tile in local memory. The fill follows it.
#define REARRANGE_TILE_BYTES 18432
// In a GPU's table, a run has its place in the tile in these low bits, below its offset.
#define RUN_PLACE_BITS 16
// The bytes that a CPU shuffles at once, and the side of the blocks that it turns.
#define SHUFFLED_BYTES 16
#define BLOCK_SIDE 8

// The last tile along an axis is moved back to fit. It leaves out what the one before it writes:
// for each step back, so many of its first runs, and so many elements at the start of the others.
PARAMS(TiledAxis) {
  Divisor tiles;
  int64_t extent, last_start;
  int64_t x_stride, y_stride;
  uint32_t runs_per_step, elements_per_step;
};

PARAMS(RearrangeParams) {
  int64_t tiles, tiles_per_item;
  int64_t x_count, x_reach;  // Of the buffer, and of a tile.
  int64_t x_runs, x_length, y_runs, y_length;
  int64_t x_words, y_words;  // The accesses that cover a run.
  Divisor x_seats, y_seats;  // On a GPU: the items that share a run.
  int64_t y_loose;           // The length and the offsets of the runs of y, joined bit by bit.
  int64_t pieces;            // Of each shuffled vector.
  uint64_t fill;
  int64_t rank;
  TiledAxis axes[REARRANGE_AXES];  // NOLINT(modernize-avoid-c-arrays): innermost first.
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
