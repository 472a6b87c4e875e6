// transpose, whose every result is exact.

#include "selftest/reference/registry.h"

namespace opserve::reference {
namespace {

Result ComputeTranspose(const TransposeOptions& options, const Inputs& inputs) {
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

}  // namespace

void AddTransposeReferences(References& references) { references.Add(ComputeTranspose); }

}  // namespace opserve::reference
