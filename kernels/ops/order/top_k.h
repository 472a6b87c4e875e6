// Finds the first k elements of each row in sorted order. Equal elements keep their order, and NaN
// is greater than any number.
#pragma once

#include "kernels/op.h"

namespace opserve {

// Along the last axis, which has at least k elements. It gives the values, and their indices.
OpPtr MakeTopK(int64_t k, bool largest);

// The same as a part of another operator's plan. No count is 0.
struct Sorting {
  DType dtype;
  BufferRef x;        // [rows, length]
  BufferRef values;   // [rows, k]
  BufferRef indices;  // [rows, k] of s64
  int64_t rows;
  int64_t length;
  int64_t k;
  bool largest;
};

void AddSorting(LaunchPlan& plan, const Sorting& sorting, const DeviceTraits& device);

double SortingWork(int64_t rows, int64_t length, int64_t k);

}  // namespace opserve
