// concat, whose every result is exact.

#include <algorithm>

#include "selftest/reference/registry.h"

namespace opserve::reference {
namespace {

Result ComputeConcat(const ConcatOptions& options, const Inputs& inputs) {
  TensorSpec y = inputs[0]->spec;
  const int64_t axis = (*options.axis + y.rank()) % y.rank();
  for (size_t i = 1; i < inputs.size(); ++i) y.shape[axis] += inputs[i]->spec.shape[axis];
  if (std::ranges::any_of(inputs,
                          [&](const auto& x) { return x->spec.quantization.axis == axis; })) {
    y.quantization = {.axis = axis};
    for (const std::optional<Tensor>& part : inputs) {
      for (int64_t j = 0; j < part->spec.shape[axis]; ++j) {
        y.quantization.scale.push_back(part->spec.quantization.ScaleAt(j));
        y.quantization.zero_point.push_back(part->spec.quantization.ZeroPointAt(j));
      }
    }
  }
  return {y, [&inputs, shape = y.shape, axis](int64_t index) {
            Position at = PositionOf(index, shape);
            auto part = inputs.begin();
            for (; at[axis] >= (*part)->spec.shape[axis]; ++part)
              at[axis] -= (*part)->spec.shape[axis];
            return Expected::Bits(BitsAt(**part, IndexOf(at, (*part)->spec.shape)));
          }};
}

}  // namespace

void AddConcatReferences(References& references) { references.Add(ComputeConcat); }

}  // namespace opserve::reference
