// Matrix products and convolutions of quantized models. They add products of bytes in 32 bits, so
// every tile and instruction gives the same sums.
#pragma once

#include <cmath>

#include "kernels/op.h"
#include "kernels/ops/integer/params.h"
#include "kernels/view.h"

namespace opserve {

// multiplier * 2^(shift - 31)
struct FixedPoint {
  int32_t multiplier, shift;
};
// Nothing if the number is negative, or 2^30 or more.
std::optional<FixedPoint> FixedPointOf(double number);

// How a sum becomes y. An s32 is the sum itself. Otherwise
//   v = clamp(sum * scale + bias, least, most)
// is an f32 result, and round(v) + zero_point an 8-bit one. With a residual, v is first replaced by
//   clamp(round(v) * own_scale + (residual - its zero point) * its scale, last_least, last_most).
struct IntegerEnding {
  DType type = DType::kS32;
  float least = -INFINITY, most = INFINITY;
  int zero_point = 0;
  float own_scale = 0, residual_scale = 0;
  int residual_zero_point = 0;
  float last_least = 0, last_most = 0;
};

// The operands of both operators start like this. x is u8 or s8, and so are its one zero point and
// the residual, which has the shape of y. The scale and the bias are f32, with one number or one
// for each column of each matrix.
//
// With shifts, a byte is computed in fixed point as TFLite does, and there is no residual. The bias
// is then an s32 that is added to the sum, and the constant scales and shifts are those of
// FixedPoint.
enum IntegerOperand {
  kIntegerX,
  kIntegerZero,
  kIntegerScale,
  kIntegerBias,
  kIntegerShift,
  kIntegerResidual
};

IntegerAxis IntegerAxisOf(int64_t outputs, int64_t taps, int64_t pixels, int64_t stride,
                          int64_t dilation, int64_t before);

// From a view [matrices, depth, columns] of u8 or s8: the panels, and the sum of each column.
OpPtr MakeIntegerPackOp(View view);

// A convolution: x is [images, height, width, matrices * channels], and y has the same form. Taps
// in the border are the zero point. Its last operands are the two results of packing, and the zero
// points of the weights unless they are those that packing makes 0. No length is 0.
OpPtr MakeIntegerConvOp(const IntegerAxis& down, const IntegerAxis& across, int64_t filters,
                        const IntegerEnding& ending);
// The same for x [matrices, rows, depth] and y [matrices, rows, columns].
OpPtr MakeIntegerMatMulOp(int64_t columns, const IntegerEnding& ending);

// A depthwise convolution. Its last operands are the constant weights less their zero points, as
// s16 [taps, channels], and their sum for each channel, as s32.
OpPtr MakeIntegerFilterOp(const IntegerAxis& down, const IntegerAxis& across,
                          const IntegerEnding& ending);

// ONNX's DynamicQuantizeLinear, of an f32 tensor that is not empty. Each job has its own range.
OpPtr MakeDynamicQuantizeOp();

// TFLite's sum of two tensors of bytes that have one shape and type.
struct IntegerSum {
  std::array<int, 2> zero_points;
  // The operands are scaled to a common step, 2^INTEGER_SUM_BITS times finer, and the sum back.
  std::array<FixedPoint, 3> factors;
  IntegerEnding ending;  // Its bounds and its zero point count.
};
OpPtr MakeIntegerSumOp(const IntegerSum& sum);

}  // namespace opserve
