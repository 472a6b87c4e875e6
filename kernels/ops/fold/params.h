#pragma once

#include "kernels/sweep/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

// One pass folds [slabs, length, inner] into [slabs, splits, inner]. The sweep's rows are the
// slabs, and column c takes the elements c, c + width, ... of its slab, so neighbours read
// neighbours.
PARAMS(FoldParams) {
  Sweep sweep;
  int64_t slab;  // length * inner
  int64_t end;   // The elements of the input.
  Divisor inner;
  int64_t first;  // It reads x, and not the results of an earlier pass.
  int64_t last;   // It writes the outputs.
  int64_t least;
  int64_t direction;  // Of equal elements, 1 chooses the last and -1 the first.
  int64_t centered;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
