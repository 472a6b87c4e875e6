// Operators that measure each row of a float tensor and rescale it, in one launch. They compute in
// f32 or f64. A row is the axes of x from `axis` on, and x is not empty.
#pragma once

#include "kernels/op.h"

namespace opserve {

// (x - mean) / sqrt(variance + epsilon) * scale + bias, with a mean of 0 if it is not `centered`.
// The operands are x, scale and bias, of one type. The last two are one row each, or absent. After
// y, the outputs are the mean and 1 / sqrt(variance + epsilon), with length 1 on the row's axes.
OpPtr MakeStandardizeRows(int axis, bool centered, float epsilon);

// x over its norm, with a `power` of 1 or 2. A row of zeros stays so.
OpPtr MakeLpNormalizeRows(int axis, int power);

OpPtr MakeLogSoftmaxRows(int axis);

}  // namespace opserve
