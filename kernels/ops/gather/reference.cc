// gather, whose every result is exact.

#include "selftest/reference/registry.h"

namespace opserve::reference {
namespace {

Result ComputeGather(const GatherOptions& options, const Inputs& inputs) {
  const Tensor& x = *inputs[0];
  const Tensor& indices = *inputs[1];
  const int64_t axis = (options.axis + x.spec.rank()) % x.spec.rank();
  TensorSpec y{x.spec.dtype, {}, x.spec.quantization};
  Position place{};  // Where each axis of x starts among those of y.
  for (int a = 0; a < x.spec.rank(); ++a) {
    place[a] = y.rank();
    if (x.spec.quantization.axis == a) y.quantization.axis = y.rank();
    for (const int64_t length : a == axis ? indices.spec.shape : Shape{x.spec.shape[a]})
      y.shape.push_back(length);
  }
  return {y, [&x, &indices, shape = y.shape, axis, place](int64_t index) {
            const Position to = PositionOf(index, shape);
            Position from{};
            Position pick{};
            for (int a = 0; a < x.spec.rank(); ++a) from[a] = a == axis ? 0 : to[place[a]];
            for (int a = 0; a < indices.spec.rank(); ++a) pick[a] = to[axis + a];
            const int64_t length = x.spec.shape[axis];
            const auto picked =
                static_cast<int64_t>(ValueAt(indices, IndexOf(pick, indices.spec.shape)));
            if (picked < -length || picked >= length) return Expected::Anything();
            from[axis] = (picked + length) % length;
            return Expected::Bits(BitsAt(x, IndexOf(from, x.spec.shape)));
          }};
}

}  // namespace

void AddGatherReferences(References& references) { references.Add(ComputeGather); }

}  // namespace opserve::reference
