// Lists the positions of a mask's true elements.
#pragma once

#include "kernels/op.h"

namespace opserve {

// Its operand is the running count of the true elements in row-major order, as s64 of the mask's
// shape. That has at least one axis and one element. It gives their coordinates as s64
// [rank, elements], padded with zeros.
OpPtr MakeNonZero();

}  // namespace opserve
