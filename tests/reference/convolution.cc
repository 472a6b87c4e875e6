// depthwise_conv, pointwise_conv and separable_conv.
#include <algorithm>
#include <cmath>
#include <memory>
#include <unordered_map>

#include "tests/reference/operators.h"
#include "tests/reference/pictures.h"

namespace opserve::reference {
namespace {

// What both kinds of convolution do with their products.
struct Stage {
  Result x;  // May be the uncertain result of an earlier stage.
  const Tensor& weights;
  const std::optional<Tensor>& bias;
  Activation activation;
  TensorSpec y;
};

Real Activate(Real value, Activation activation) {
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
struct Sweep {
  int64_t outputs;
  int64_t before;
};

template <class Options>
Sweep SweepOf(const Options& options, size_t axis, int64_t length, int64_t taps) {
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

Result Known(const Tensor& x) {
  return {x.spec, [&x](int64_t index) { return Expected::Exactly(ValueAt(x, index)); }};
}

Result Remembered(const Result& result) {
  auto known = std::make_shared<std::unordered_map<int64_t, Expected>>();
  return {result.spec, [at = result.at, known](int64_t index) {
            const auto [entry, is_new] = known->try_emplace(index);
            if (is_new) entry->second = at(index);
            return entry->second;
          }};
}

template <class Options>
Result Depthwise(const Options& options, const Inputs& inputs, const Quantization& quantization) {
  const Tensor& x = *inputs[0];
  const Shape& shape = inputs[1]->spec.shape;
  const size_t rank = shape.size();
  const bool oihw = options.weights_layout ? options.weights_layout == WeightsLayout::kOihw
                                           : options.layout == Layout::kNchw;
  const Pictures filters =
      oihw ? Pictures{{1, shape[0], shape[rank - 2], shape[rank - 1]}, Layout::kNchw, 3}
           : Pictures{{1, shape[rank - 1], shape[rank - 3], shape[rank - 2]}, Layout::kNhwc, 3};
  const Pictures in = Pictures::Of(x.spec.shape, options.layout);
  const Sweep rows = SweepOf(options, 0, in.size.h, filters.size.h);
  const Sweep columns = SweepOf(options, 1, in.size.w, filters.size.w);
  const Pictures out{
      {in.size.n, filters.size.c, rows.outputs, columns.outputs}, in.layout, in.rank};
  const Stage stage{Known(x), *inputs[1], inputs[2], options.activation,
                    TensorSpec{x.spec.dtype, out.shape(), quantization}};

  return {stage.y, [=](int64_t index) {
            const Nchw at = out.PositionOf(index);
            const int64_t channel = at.c / (out.size.c / in.size.c);
            DotProduct dot(stage, at.c);
            for (int64_t i = 0; i < filters.size.h; ++i) {
              for (int64_t j = 0; j < filters.size.w; ++j) {
                const int64_t row = at.h * options.stride[0] + i * options.dilation[0];
                const int64_t column = at.w * options.stride[1] + j * options.dilation[1];
                const auto h = BorderSource(row - rows.before, in.size.h, options.pad_mode);
                const auto w = BorderSource(column - columns.before, in.size.w, options.pad_mode);
                std::optional<int64_t> source;
                if (h && w) source = in.IndexOf({at.n, channel, *h, *w});
                dot.AddTap(source, filters.IndexOf({0, at.c, i, j}));
              }
            }
            return dot.Finish();
          }};
}

Result Pointwise(const PointwiseConvOptions& options, const Result& x, const Tensor& weights,
                 const std::optional<Tensor>& bias) {
  const Pictures in = Pictures::Of(x.spec.shape, options.layout);
  Pictures out = in;
  out.size.c = weights.spec.shape[0];
  const Stage stage{x, weights, bias, options.activation,
                    TensorSpec{x.spec.dtype, out.shape(), {options.y_scale, options.y_zero_point}}};

  return {stage.y, [=](int64_t index) {
            const Nchw at = out.PositionOf(index);
            DotProduct dot(stage, at.c);
            for (int64_t c = 0; c < in.size.c; ++c) {
              dot.AddTap(in.IndexOf({at.n, c, at.h, at.w}), at.c * in.size.c + c);
            }
            return dot.Finish();
          }};
}

}  // namespace

Result Compute(const DepthwiseConvOptions& options, const Inputs& inputs) {
  return Depthwise(options, inputs, {options.y_scale, options.y_zero_point});
}

Result Compute(const PointwiseConvOptions& options, const Inputs& inputs) {
  return Pointwise(options, Known(*inputs[0]), *inputs[1], inputs[2]);
}

Result Compute(const SeparableConvOptions& options, const Inputs& inputs) {
  const Result mid = Depthwise(options, inputs, {options.mid_scale, options.mid_zero_point});
  return Pointwise(
      {options.layout, options.pointwise_activation, options.y_scale, options.y_zero_point},
      Remembered(mid), *inputs[3], inputs[4]);
}

}  // namespace opserve::reference
