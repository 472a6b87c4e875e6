#pragma once

#include "kernels/common/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

// The members of a group on a GPU. Their number shapes the sums, so it is the same on every device,
// and in a smaller work-group each item stands for several.
#define SOFTMAX_MEMBERS 256
// On a CPU, the lanes of a vector, and the vectors that a piece may fill.
#define SOFTMAX_LANES 16
#define SOFTMAX_VECTORS 256

// A line that is one piece takes one launch. Otherwise a first launch measures each piece: its
// maximum and its sum. softmax_merge puts the line's in their place, and a last launch uses those.
#define SOFTMAX_WHOLE 0
#define SOFTMAX_MEASURE 1
#define SOFTMAX_FINISH 2

// x is [slabs, length, inner]. A line runs along the middle axis, which is cut into segments, and a
// piece is one segment of one line. Pieces are numbered as [slabs, segments, inner].
PARAMS(SoftmaxParams) {
  int64_t stage;
  int64_t lines;
  int64_t pieces;
  int64_t length;
  int64_t segment;  // The length of each but the last, which takes the rest.
  Divisor segments;
  Divisor inner;
  int64_t team_log2;    // On a GPU: the members that share a piece,
  int64_t across_log2;  // and how far apart in the group they are.
  int64_t along;        // On a CPU: a vector lies along one piece, and not across several.
  int64_t per_item;     // On a CPU: the pieces of one item.
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
