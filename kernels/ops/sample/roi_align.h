// Pools of bilinear samples from boxes in pictures.
#pragma once

#include "kernels/op.h"

namespace opserve {

struct RoiAlignment {
  int64_t rows = 1;  // The bins of a box.
  int64_t columns = 1;
  int samples = 0;         // Along each axis of a bin, or 0 for about one in each pixel.
  bool maximum = false;    // The largest weighted pixel of any sample, and not the samples' mean.
  bool half_pixel = true;  // Otherwise a box is not shifted, and spans at least one pixel.
  float scale = 1;         // Of the boxes' coordinates.
};

// x is [N, H, W, C] with H and W up to 2^24, has a float type, and is not empty. The boxes are
// [B, 4] as left, top, right and bottom, in f32, or in f64 if x is. The third operand is the
// picture of each box, in s64. y is [B, rows, columns, C].
OpPtr MakeRoiAlign(const RoiAlignment& alignment);

}  // namespace opserve
