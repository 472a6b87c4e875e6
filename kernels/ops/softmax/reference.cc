// softmax, as NumPy computes exp(x - x.max(axis)) and divides it by its sum.

#include <algorithm>
#include <cmath>
#include <vector>

#include "selftest/reference/registry.h"

namespace opserve::reference {
namespace {

Result ComputeSoftmax(const SoftmaxOptions& options, const Inputs& inputs) {
  const Tensor& x = *inputs[0];
  const int rank = x.spec.rank();
  const int64_t elements = x.spec.elements();
  if (elements == 0) return {x.spec, nullptr};
  const int64_t axis = (options.axis + rank) % rank;
  const int64_t length = x.spec.shape[axis];
  int64_t inner = 1;
  for (int64_t later = axis + 1; later < rank; ++later) inner *= x.spec.shape[later];
  const auto line_of = [=](int64_t i) { return i / (length * inner) * inner + i % inner; };

  std::vector<Real> most(elements / length, -INFINITY), sum(elements / length);
  for (int64_t i = 0; i < elements; ++i) {
    most[line_of(i)] = std::max(most[line_of(i)], ValueAt(x, i));
  }
  for (int64_t i = 0; i < elements; ++i) {
    sum[line_of(i)] += std::exp(ValueAt(x, i) - most[line_of(i)]);
  }
  return {x.spec, [&x, line_of, most = std::move(most), sum = std::move(sum)](int64_t index) {
            const Real score = ValueAt(x, index);
            const Real value = std::exp(score - most[line_of(index)]) / sum[line_of(index)];
            const Real error = x.spec.dtype == DType::kF64 ? 2e-13L * value + 0x1p-1021L
                                                           : 2e-5L * value + 0x1p-125L;
            return Expected::Near(value, std::isinf(score) ? 0 : error, x.spec.dtype);
          }};
}

}  // namespace

void AddSoftmaxReferences(References& references) { references.Add(ComputeSoftmax); }

}  // namespace opserve::reference
