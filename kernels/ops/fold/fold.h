// The reductions that are not plain sums.
#pragma once

#include <vector>

#include "kernels/op.h"

namespace opserve {

enum class FoldKind {
  // A NaN is both the largest and the smallest element.
  kMax,
  kMin,
  kProduct,  // Integers wrap round.
  // The index along the one reduced axis, as s64.
  kFirstMax,
  kLastMax,
  kFirstMin,
  kLastMin,
  // Of floats. There are two outputs, in f32 or f64: a centre, and the mean square distance from
  // it.
  kMomentsAboutMean,
  kMomentsAboutZero,
};

// `reduced` has an entry for each axis of x, and those axes get the length 1. x is not empty.
OpPtr MakeFold(FoldKind kind, std::vector<bool> reduced);

}  // namespace opserve
