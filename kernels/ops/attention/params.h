#pragma once

#include "kernels/common/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

#define ATTENTION_OUTER_AXES 4
#define ATTENTION_DEPTH 256  // The longest query.
#define ATTENTION_WIDTH 128  // The longest value.
// Softmax is brought up to date after each block of so many keys.
#define ATTENTION_KEYS 64
#define ATTENTION_QUERIES 64  // Of an item on a CPU, or of a group on the matrix units.

// In elements, for each buffer.
PARAMS(AttentionPlaces) { int64_t q, k, v, mask, y; };

PARAMS(AttentionParams) {
  // Innermost first, and then the jobs.
  Divisor lengths[ATTENTION_OUTER_AXES + 1];
  AttentionPlaces steps[ATTENTION_OUTER_AXES + 1];
  AttentionPlaces start;
  AttentionPlaces row;     // To the next query, or the next key in k and v.
  AttentionPlaces column;  // Along a row.
  int64_t queries, keys, depth, width;
  Divisor query_blocks;
  uint32_t has_mask, clear_nans;
  float scale;
  uint32_t in_chunks;      // The rows of q, k and v are made of aligned chunks of 16 bytes.
  uint32_t mask_in_pairs;  // Those of the mask are made of aligned pairs.
  uint32_t unused;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
