// Moves the elements of a dense tensor by tables: for transposes, and for pads of short rows.
//
// The tensor is cut into equal tiles that have long runs in both x and y, however short its axes
// are. The host works out once where each element of a tile goes.
#pragma once

#include <vector>

#include "kernels/device_traits.h"
#include "kernels/launch_plan.h"
#include "opserve/tensor_spec.h"

namespace opserve {

struct MovedAxis {
  int64_t length, x_stride, y_stride;
};

inline constexpr int64_t kFromFill = -1;

// Each place on the axes has a cell in x and one in y. All counts are in elements.
struct Rearrangement {
  DType dtype;
  std::vector<MovedAxis> axes;  // Those of y, innermost first. None is empty.
  int64_t x_cell = 1;
  std::vector<int64_t> y_cell = {0};  // Where x's cell has each element, or kFromFill.
  uint64_t fill = 0;
};

inline constexpr int64_t kMaxCellBytes = 8 << 10;

// About the most that the tables for this result take.
int64_t RearrangementTableBytes(const TensorSpec& y);

// From operand 0 to output 0. The types of one size share a program.
LaunchPlan PlanRearrangement(const Rearrangement& moves, const DeviceTraits& device);

}  // namespace opserve
