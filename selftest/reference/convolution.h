// The sums of products that all convolutions are made of.
#pragma once

#include <algorithm>
#include <cmath>

#include "selftest/reference/check.h"
#include "selftest/reference/expected.h"

namespace opserve::reference {

// What every kind of convolution does with its products.
struct Stage {
  Result x;  // May be the uncertain result of an earlier stage.
  const Tensor& weights;
  const std::optional<Tensor>& bias;
  Activation activation;
  TensorSpec y;
};

inline Real Activate(Real value, Activation activation) {
  if (activation == Activation::kNone || std::isnan(value)) return value;
  if (activation == Activation::kRelu) return std::max<Real>(value, 0);
  return activation == Activation::kRelu1 ? std::clamp<Real>(value, -1, 1)
                                          : std::clamp<Real>(value, 0, 6);
}

// One output element of one filter.
class DotProduct {
 public:
  DotProduct(const Stage& stage, int64_t filter)
      : stage_(stage), filter_(filter), sum_(stage.y.dtype) {
    if (stage.bias) sum_.Add(ValueAt(*stage.bias, filter));
  }

  // With no `x_index`, the tap reads a real zero.
  void AddTap(std::optional<int64_t> x_index, int64_t weight_index) {
    const Real weight = ValueAt(stage_.weights, weight_index) -
                        stage_.weights.spec.quantization.ZeroPointAt(filter_);
    Real value = 0;
    if (x_index) {
      const Expected x = stage_.x.at(*x_index);
      value = (x.low + x.high) / 2 - stage_.x.spec.quantization.ZeroPointAt(0);
      if (x.anything) inherited_error_ = INFINITY;
      if (x.low < x.high) inherited_error_ += std::abs(weight) * (x.high - x.low) / 2;
    }
    sum_.Add(value * weight);
    ++taps_;
  }

  Expected Finish() const {
    if (!std::isfinite(inherited_error_) || sum_.MayOverflow()) return Expected::Anything();
    if (stage_.y.quantized()) {
      return {Requantize(sum_.value() - inherited_error_, -1),
              Requantize(sum_.value() + inherited_error_, 1)};
    }
    const Real error = inherited_error_ + sum_.Error((taps_ + 1) * 0x1p-23L);
    return {RoundTo(Activate(sum_.value() - error, stage_.activation), stage_.y.dtype),
            RoundTo(Activate(sum_.value() + error, stage_.activation), stage_.y.dtype)};
  }

 private:
  // A value so near a tie that f32 cannot tell its side is rounded toward `direction`.
  Real Requantize(Real sum, int direction) const {
    const Real real = sum * stage_.x.spec.quantization.scale[0] *
                      stage_.weights.spec.quantization.ScaleAt(filter_);
    const Real steps = Activate(real, stage_.activation) / stage_.y.quantization.scale[0];
    const Real nudged = steps + direction * std::abs(steps) * 0x1p-21L;
    return RoundTo(std::rint(nudged) + stage_.y.quantization.ZeroPointAt(0), stage_.y.dtype);
  }

  const Stage& stage_;
  int64_t filter_;
  FloatSum sum_;  // Exact for quantized terms, which are small whole numbers.
  Real inherited_error_ = 0;
  int64_t taps_ = 0;
};

// How a window moves along the height (axis 0) or the width (axis 1).
struct WindowPath {
  int64_t outputs;
  int64_t before;
};

template <class Options>
WindowPath PathOf(const Options& options, size_t axis, int64_t length, int64_t taps) {
  const int64_t stride = options.stride[axis];
  const int64_t span = (taps - 1) * options.dilation[axis] + 1;
  if (options.auto_pad != AutoPad::kNone) {
    const int64_t outputs = (length + stride - 1) / stride;
    const int64_t border = std::max<int64_t>((outputs - 1) * stride + span - length, 0);
    return {outputs, options.auto_pad == AutoPad::kSameUpper ? border / 2 : border - border / 2};
  }
  const int64_t room = length + options.pad[2 * axis] + options.pad[2 * axis + 1] - span;
  return {(room + (options.ceil_mode ? stride - 1 : 0)) / stride + 1, options.pad[2 * axis]};
}

inline Result Known(const Tensor& x) {
  return {x.spec, [&x](int64_t index) { return Expected::Exactly(ValueAt(x, index)); }};
}

// Those of kernels/ops/depthwise and kernels/ops/pointwise, which a separable convolution chains.
Result Depthwise(const DepthwiseConvOptions& options, const Inputs& inputs);
Result Pointwise(const PointwiseConvOptions& options, const Result& x, const Tensor& weights,
                 const std::optional<Tensor>& bias);

}  // namespace opserve::reference
