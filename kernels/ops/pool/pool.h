// Pools over one to three axes of a channels-last tensor.
#pragma once

#include <vector>

#include "kernels/op.h"

namespace opserve {

// The padded length and each of these fit in 31 bits.
struct PoolAxis {
  int64_t outputs = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;  // The border.
  int64_t after = 0;
};

enum class PoolKind {
  kMax,  // A NaN is the largest element.
  // A second output has each maximum's index in x, if that were [N, C, ...] with its spatial axes
  // in row-major or in column-major order. It is -1 for a window that lies wholly in the border.
  kMaxAndRowMajorIndex,
  kMaxAndColumnMajorIndex,
  kMean,            // Of the taps inside x.
  kMeanWithBorder,  // Taps in the border count as zeros, but not those beyond it.
  kNorm,            // With a positive `power`.
};

inline constexpr int64_t kMostPooledBytes = 1 << 23;

// x is [N, ..., C], with an axis between for each of `axes`. A maximum takes any integers, and a
// mean takes up to kMostPooledBytes of 8 bits and gives f32.
OpPtr MakePool(PoolKind kind, std::vector<PoolAxis> axes, int64_t power = 0);

}  // namespace opserve
