// convert, whose every result is exact.
#include <cmath>

#include "selftest/reference/registry.h"

namespace opserve::reference {
namespace {

Real BetweenIntegers(Real value, DType from, DType to, const ConvertOptions& options) {
  const Wide whole = static_cast<Wide>(value);
  const Wide shifted = SizeOf(to) > SizeOf(from) ? whole << options.shift : whole >> options.shift;
  if (options.overflow == Overflow::kSaturate) return RoundTo(static_cast<Real>(shifted), to);
  const Wide period = Wide{1} << (8 * SizeOf(to));
  return static_cast<Real>(((shifted - MinOf(to)) & (period - 1)) + MinOf(to));
}

Real Convert(const ConvertOptions& options, const Tensor& x, const TensorSpec& y, int64_t index) {
  const size_t x_channel = QuantizationIndex(x.spec, index);
  const size_t y_channel = QuantizationIndex(y, index);
  const int64_t y_zero_point = y.quantization.ZeroPointAt(y_channel);
  Real value = ValueAt(x, index);

  if (x.spec.quantized()) {
    const float scale = x.spec.quantization.ScaleAt(x_channel);
    const int64_t steps = static_cast<int64_t>(value) - x.spec.quantization.ZeroPointAt(x_channel);
    if (y.quantized() && y.quantization.ScaleAt(y_channel) == scale) {
      return RoundTo(steps + y_zero_point, y.dtype);
    }
    value = y.dtype == DType::kF64 ? static_cast<double>(steps) * scale
                                   : static_cast<float>(steps) * scale;
  }

  if (y.dtype == DType::kBool) return value != 0 ? 1 : 0;
  if (IsFloat(y.dtype)) return RoundTo(value, y.dtype);
  if (std::isnan(value)) return y_zero_point;
  if (y.quantized()) {
    const float steps = static_cast<float>(value) / y.quantization.ScaleAt(y_channel);
    return RoundTo(std::rint(Real{steps}) + y_zero_point, y.dtype);
  }
  if (IsInteger(x.spec.dtype) && !x.spec.quantized()) {
    return BetweenIntegers(value, x.spec.dtype, y.dtype, options);
  }
  return RoundTo(options.rounding == Rounding::kTruncate ? std::trunc(value) : value, y.dtype);
}

Result ComputeConvert(const ConvertOptions& options, const Inputs& inputs) {
  const Tensor& x = *inputs[0];
  TensorSpec y{*options.y_dtype, x.spec.shape, {options.y_scale, options.y_zero_point}};
  if (y.quantization.per_axis()) y.quantization.axis = (*options.y_axis + y.rank()) % y.rank();
  return {y, [&x, options, y](int64_t index) {
            return Expected::Exactly(Convert(options, x, y, index));
          }};
}

}  // namespace

void AddConvertReferences(References& references) { references.Add(ComputeConvert); }

}  // namespace opserve::reference
