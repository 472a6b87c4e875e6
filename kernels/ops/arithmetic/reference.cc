// add and mul, whose every result is exact apart from which NaN it is.

#include <algorithm>
#include <functional>

#include "selftest/reference/convolution.h"
#include "selftest/reference/registry.h"

namespace opserve::reference {
namespace {

// The index of the element that `operand` gives to this position in a y of that rank.
int64_t BroadcastIndex(const TensorSpec& operand, const Position& in_y, int rank) {
  Position position{};
  for (int axis = 0; axis < operand.rank(); ++axis) {
    position[axis] = operand.shape[axis] == 1 ? 0 : in_y[rank - operand.rank() + axis];
  }
  return IndexOf(position, operand.shape);
}

// The integer of `type` that has the low bits of `bits`.
Real WrappedTo(uint64_t bits, DType type) {
  const Wide values = Wide{1} << 8 * SizeOf(type);
  const Wide low = bits % values;
  return static_cast<Real>(low > MaxOf(type) ? low - values : low);
}

template <class Options, class Function>
Result ComputeArithmetic(const Options& options, const Inputs& inputs) {
  const Tensor& x = *inputs[0];
  const Tensor& other = *inputs[1];
  TensorSpec y{x.spec.dtype, Shape(std::max(x.spec.rank(), other.spec.rank()), 1)};
  for (const Tensor* operand : {&x, &other}) {
    auto to = y.shape.end() - operand->spec.rank();
    for (const int64_t length : operand->spec.shape) {
      if (length != 1) *to = length;
      ++to;
    }
  }
  return {y, [&x, &other, y, activation = options.activation](int64_t index) {
            const Position position = PositionOf(index, y.shape);
            const int64_t i = BroadcastIndex(x.spec, position, y.rank());
            const int64_t j = BroadcastIndex(other.spec, position, y.rank());
            const auto in = [&]<class T>(T) -> Real {
              return Function()(static_cast<T>(ValueAt(x, i)), static_cast<T>(ValueAt(other, j)));
            };
            const Real value = y.dtype == DType::kF64 ? in(double{})
                               : IsFloat(y.dtype)
                                   ? in(float{})
                                   : WrappedTo(Function()(BitsAt(x, i), BitsAt(other, j)), y.dtype);
            return Expected::Near(Activate(value, activation), 0, y.dtype);
          }};
}

}  // namespace

void AddArithmeticReferences(References& references) {
  references.Add(ComputeArithmetic<AddOptions, std::plus<>>);
  references.Add(ComputeArithmetic<MulOptions, std::multiplies<>>);
}

}  // namespace opserve::reference
