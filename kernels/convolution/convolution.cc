#include "kernels/convolution/convolution.h"

#include <cmath>

#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/common/layouts.h"

namespace opserve {
namespace {

bool IsQuantizedByte(const TensorSpec& spec) { return spec.quantized() && SizeOf(spec.dtype) == 1; }

absl::Status CheckQuantizedWeights(const Convolution& tensors, int filter_axis) {
  const std::string name = tensors.prefix + "weights";
  if (!IsQuantizedByte(tensors.weights)) {
    return Invalid(name, " are ", ToString(tensors.weights),
                   "; with a quantized x they must be u8 ", "or s8, with a ", name, "_scale");
  }
  const std::optional<int64_t>& axis = tensors.weights.quantization.axis;
  if (axis && *axis != filter_axis) {
    return Invalid(name, "_axis is ", *axis, ", but the filters of ", name, " ",
                   ToString(tensors.weights.shape), " lie along axis ", filter_axis);
  }
  return absl::OkStatus();
}

absl::Status CheckBias(const Convolution& tensors, int64_t filters) {
  const TensorSpec& bias = *tensors.bias;
  const std::string name = tensors.prefix + "bias";
  const DType type = tensors.x.quantized() ? DType::kS32 : tensors.x.dtype;
  if (bias.dtype != type) {
    return Invalid(name, " is ", Name(bias.dtype), "; with x ", ToString(tensors.x), " it must be ",
                   Name(type));
  }
  if (bias.shape != Shape{filters}) {
    return Invalid(name, " ", ToString(bias.shape), " must be [", filters,
                   "], one for each filter");
  }
  // Model files often state the units of the bias. They can only be these.
  for (int64_t f = 0; bias.quantized() && f < filters; ++f) {
    const double unit =
        double{tensors.x.quantization.scale[0]} * tensors.weights.quantization.ScaleAt(f);
    if (bias.quantization.ZeroPointAt(f) != 0 ||
        std::abs(bias.quantization.ScaleAt(f) / unit - 1) > 1e-5) {
      return Invalid(name, "_scale must be absent, or x_scale * weights_scale (", unit,
                     " for filter ", f, ") with ", name, "_zero_point 0");
    }
  }
  return absl::OkStatus();
}

}  // namespace

double ProductsOf(const TensorSpec& y, Layout layout, const TensorSpec& weights) {
  const int64_t filters = y.shape[ChannelAxis(y.shape.size(), layout)];
  const int64_t pixels = y.elements() / std::max<int64_t>(filters, 1);
  return static_cast<double>(pixels) * static_cast<double>(weights.elements());
}

bool SwitchLayout(std::span<const int> perm, const TensorSpec& x, Layout& layout) {
  constexpr int64_t kWidestVector = 8;
  const std::optional<Layout> other = LayoutBefore(perm, layout);
  if (!other || x.shape[ChannelAxis(x.shape.size(), layout)] % kWidestVector != 0) return false;
  layout = *other;
  return true;
}

absl::StatusOr<TensorSpec> ConvolutionOutput(const Convolution& tensors, int filter_axis,
                                             Shape y_shape, const std::vector<float>& y_scale,
                                             const std::vector<int64_t>& y_zero_point) {
  const TensorSpec& x = tensors.x;
  const std::string& y = tensors.output_name;
  if (IsFloat(x.dtype)) {
    if (tensors.weights.dtype != x.dtype) {
      return Invalid(tensors.prefix, "weights are ", Name(tensors.weights.dtype),
                     "; they must have the type of x, ", Name(x.dtype));
    }
    if (!y_scale.empty() || !y_zero_point.empty()) {
      return Invalid(y, "_scale and ", y, "_zero_point apply only if x is quantized, and x is ",
                     Name(x.dtype));
    }
  } else {
    if (!IsQuantizedByte(x)) {
      return Invalid("x is ", ToString(x), "; it must be f16, bf16, f32 or f64, or else u8 or s8 ",
                     "with an x_scale");
    }
    RETURN_IF_ERROR(CheckPerTensor("x", x));
    RETURN_IF_ERROR(CheckQuantizedWeights(tensors, filter_axis));
    if (y_scale.empty()) return Invalid(y, "_scale is required, since x is quantized");
  }
  if (tensors.bias) RETURN_IF_ERROR(CheckBias(tensors, tensors.weights.shape[filter_axis]));
  return PerTensorOutput(y, {x.dtype, std::move(y_shape)}, y_scale, y_zero_point);
}

std::pair<float, float> ClampOf(Activation activation) {
  constexpr std::array<std::pair<float, float>, 4> kRanges{
      {{-INFINITY, INFINITY}, {0, INFINITY}, {-1, 1}, {0, 6}}};
  return kRanges[static_cast<size_t>(activation)];
}

ConvolutionParams ConvolutionParamsOf(const Convolution& tensors, const TensorSpec& y,
                                      int64_t filters, Activation activation) {
  auto [least, most] = ClampOf(activation);
  const int64_t zero_point = y.quantization.ZeroPointAt(0);
  if (y.quantized()) {
    const auto steps = [&](double real) {
      return static_cast<float>(
          std::clamp(std::nearbyint(real / y.quantization.scale[0]),
                     static_cast<double>(MinOf(y.dtype) - zero_point),
                     static_cast<double>(MaxOf(y.dtype)) - static_cast<double>(zero_point)));
    };
    least = steps(least);
    most = steps(most);
  }
  return {filters,
          tensors.bias.has_value(),
          activation != Activation::kNone,
          tensors.x.quantization.ZeroPointAt(0),
          zero_point,
          least,
          most};
}

std::vector<BufferRef> ConvolutionBuffers(const Convolution& tensors, const TensorSpec& y,
                                          int64_t filters, LaunchPlan& plan) {
  BufferRef table = kNoBuffer;
  if (y.quantized()) {
    const Quantization& weights = tensors.weights.quantization;
    const double ratio = double{tensors.x.quantization.scale[0]} / y.quantization.scale[0];
    std::vector<float> values(2 * filters);
    for (int64_t f = 0; f < filters; ++f) {
      // Any sum but 0 saturates long before this cap, which keeps 0 * infinity away.
      values[f] = static_cast<float>(std::min(ratio * weights.ScaleAt(f), 0x1p30));
      values[filters + f] = static_cast<float>(weights.ZeroPointAt(f));
    }
    table = AddTable(plan, values);
  }
  return {kX, {BufferRef::Kind::kOperand, 1}, {BufferRef::Kind::kOperand, 2}, table, kY};
}

}  // namespace opserve
