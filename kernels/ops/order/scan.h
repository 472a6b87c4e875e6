// Running sums and products.
#pragma once

#include "kernels/op.h"

namespace opserve {

struct ScanOptions {
  int axis = 0;
  bool product = false;
  bool exclusive = false;  // An element's own value is left out of its result.
  bool reverse = false;
};

// Of any type but bool. Integers wrap round, and 16-bit floats are accumulated in f32.
OpPtr MakeScan(const ScanOptions& options);

}  // namespace opserve
