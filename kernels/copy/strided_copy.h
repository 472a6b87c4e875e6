// The one kernel of the operators that copy a box of elements from one buffer to another.
#pragma once

#include <vector>

#include "kernels/device_traits.h"
#include "kernels/launch_plan.h"
#include "opserve/dtype.h"

namespace opserve {

// For each index i of the box: to[to_offset + Σ i × to_stride] = from[from_offset + Σ i ×
// from_stride]. All counts are in elements.
struct StridedCopy {
  struct Axis {
    int64_t length;
    int64_t from_stride;  // May be negative, or 0 to repeat.
    int64_t to_stride;    // No element is written twice.
  };

  DType dtype;
  BufferRef from;
  BufferRef to;
  int64_t from_offset = 0;
  int64_t to_offset = 0;
  // Outermost first. None is empty, and at most kMaxRank + 1 are longer than 1.
  std::vector<Axis> axes = {};
};

// All types and boxes share one program.
Launch PlanStridedCopy(const StridedCopy& copy, const DeviceTraits& device);

}  // namespace opserve
