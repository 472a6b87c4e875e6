// reshape, whose every result is exact.
#include <algorithm>
#include <numeric>

#include "selftest/reference/registry.h"

namespace opserve::reference {
namespace {

int64_t Product(const Shape& shape, size_t axes) {
  return std::accumulate(shape.begin(), shape.begin() + static_cast<int64_t>(axes), int64_t{1},
                         std::multiplies<>());
}

Result ComputeReshape(const ReshapeOptions& options, const Inputs& inputs) {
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

}  // namespace

void AddReshapeReferences(References& references) { references.Add(ComputeReshape); }

}  // namespace opserve::reference
