// Reads a classifier's output.
#pragma once

#include <vector>

#include "opserve/tensor.h"

namespace opserve {

// The last length, without the axes of length 1 that a global pool leaves after it.
int64_t ClassesOf(const Shape& shape);

// Of the `count` scores from `first` on. Scores that already look like probabilities are kept.
std::vector<double> Probabilities(const Tensor& scores, int64_t first, int64_t count);

// The indices of the `top` largest values. NaNs come last.
std::vector<int64_t> LargestFirst(const std::vector<double>& values, int64_t top);

}  // namespace opserve
