// pad, whose every result is exact.

#include "selftest/reference/border.h"
#include "selftest/reference/registry.h"

namespace opserve::reference {
namespace {

Result ComputePad(const PadOptions& options, const Inputs& inputs) {
  const Tensor& x = *inputs[0];
  TensorSpec y = x.spec;
  for (int axis = 0; axis < y.rank(); ++axis) {
    y.shape[axis] += options.before[axis] + options.after[axis];
  }
  const auto fill = [options, y](int64_t index) {
    const Scalar value = options.value.value_or(
        Scalar{y.quantized() ? y.quantization.ZeroPointAt(QuantizationIndex(y, index)) : 0});
    const Real real = std::visit([](auto number) { return static_cast<Real>(number); }, value);
    return Expected::Exactly(RoundTo(real, y.dtype));
  };
  return {y, [&x, options, y, fill](int64_t index) {
            Position at = PositionOf(index, y.shape);
            for (int axis = 0; axis < y.rank(); ++axis) {
              const int64_t before = options.before[axis];
              const int64_t cropped = std::max<int64_t>(-before, 0);
              const int64_t kept =
                  x.spec.shape[axis] - cropped + std::min<int64_t>(options.after[axis], 0);
              const std::optional<int64_t> source =
                  BorderSource(at[axis] - std::max<int64_t>(before, 0), kept, options.mode);
              if (!source) return fill(index);
              at[axis] = cropped + *source;
            }
            return Expected::Bits(BitsAt(x, IndexOf(at, x.spec.shape)));
          }};
}

}  // namespace

void AddPadReferences(References& references) { references.Add(ComputePad); }

}  // namespace opserve::reference
