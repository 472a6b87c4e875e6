// The operators that only move elements: pad, transpose and reshape.
#include <algorithm>
#include <functional>
#include <numeric>

#include "tests/reference/operators.h"

namespace opserve::reference {
namespace {

int64_t Product(const Shape& shape, size_t axes) {
  return std::accumulate(shape.begin(), shape.begin() + static_cast<int64_t>(axes), int64_t{1},
                         std::multiplies<>());
}

}  // namespace

std::optional<int64_t> BorderSource(int64_t position, int64_t length, PadMode mode) {
  if (position >= 0 && position < length) return position;
  const auto phase = [&](int64_t period) { return (position % period + period) % period; };
  switch (mode) {
    case PadMode::kConstant:
      break;
    case PadMode::kEdge:
      return position < 0 ? 0 : length - 1;
    case PadMode::kWrap:
      return phase(length);
    case PadMode::kSymmetric:
      return std::min(phase(2 * length), 2 * length - 1 - phase(2 * length));
    case PadMode::kReflect:
      if (length == 1) return 0;
      return std::min(phase(2 * length - 2), 2 * length - 2 - phase(2 * length - 2));
  }
  return std::nullopt;
}

Result Compute(const PadOptions& options, const Inputs& inputs) {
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

Result Compute(const TransposeOptions& options, const Inputs& inputs) {
  const Tensor& x = *inputs[0];
  const int rank = x.spec.rank();
  TensorSpec y = x.spec;
  Position source{};
  for (int axis = 0; axis < rank; ++axis) {
    source[axis] = options.perm.empty() ? rank - 1 - axis : (options.perm[axis] + rank) % rank;
    y.shape[axis] = x.spec.shape[source[axis]];
    if (x.spec.quantization.axis == source[axis]) y.quantization.axis = axis;
  }
  return {y, [&x, y, source](int64_t index) {
            const Position to = PositionOf(index, y.shape);
            Position from{};
            for (int axis = 0; axis < y.rank(); ++axis) from[source[axis]] = to[axis];
            return Expected::Bits(BitsAt(x, IndexOf(from, x.spec.shape)));
          }};
}

Result Compute(const ReshapeOptions& options, const Inputs& inputs) {
  const Tensor& x = *inputs[0];
  TensorSpec y{x.spec.dtype, options.shape, x.spec.quantization};
  if (const auto open = std::ranges::find(y.shape, -1); open != y.shape.end()) {
    *open = x.spec.elements() / -Product(y.shape, y.shape.size());
  }
  if (const std::optional<int64_t> old = x.spec.quantization.axis) {
    for (int axis = 0; axis < y.rank(); ++axis) {
      if (y.shape[axis] == x.spec.shape[*old] &&
          Product(y.shape, axis) == Product(x.spec.shape, *old)) {
        y.quantization.axis = axis;
      }
    }
  }
  return {y, [&x](int64_t index) { return Expected::Bits(BitsAt(x, index)); }};
}

}  // namespace opserve::reference
