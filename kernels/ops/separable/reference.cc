// separable_conv: the second stage inherits the uncertainty of the first.
#include <memory>
#include <unordered_map>

#include "selftest/reference/convolution.h"
#include "selftest/reference/registry.h"

namespace opserve::reference {
namespace {

Result Remembered(const Result& result) {
  auto known = std::make_shared<std::unordered_map<int64_t, Expected>>();
  return {result.spec, [at = result.at, known](int64_t index) {
            const auto [entry, is_new] = known->try_emplace(index);
            if (is_new) entry->second = at(index);
            return entry->second;
          }};
}

Result ComputeSeparableConv(const SeparableConvOptions& options, const Inputs& inputs) {
  const Result mid =
      Depthwise({options.layout, options.weights_layout, options.stride, options.dilation,
                 options.pad, options.auto_pad, options.pad_mode, options.ceil_mode,
                 options.activation, options.mid_scale, options.mid_zero_point},
                inputs);
  return Pointwise(
      {options.layout, options.pointwise_activation, options.y_scale, options.y_zero_point},
      Remembered(mid), *inputs[3], inputs[4]);
}

}  // namespace

void AddSeparableReferences(References& references) { references.Add(ComputeSeparableConv); }

}  // namespace opserve::reference
