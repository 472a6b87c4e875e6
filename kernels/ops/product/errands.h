// The layers that stand between the products of mobile networks: a filter, and a mean over pixels.
// A relay is of one program, so on a CPU that has relays the product's program runs these too.
#pragma once

#include "kernels/op.h"
#include "kernels/ops/filter/params.h"

namespace opserve {

bool RunsErrands(DType type, const DeviceTraits& device);

// Only if RunsErrands. `filter` has its pixels shared out, and the operands are those of a filter.
Launch PlanFilterErrand(const FilterParams& filter, int64_t largest, const DeviceTraits& device);

// The mean of each column of the f32 matrices x [matrices, rows, columns], as [matrices, 1,
// columns]. No length is 0.
OpPtr MakeColumnMeanOp();

}  // namespace opserve
