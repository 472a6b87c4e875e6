// separable_conv: a depthwise convolution into scratch memory, then a pointwise one.

#include "kernels/ops/depthwise/filtering_op.h"
#include "kernels/ops/separable/separable.h"
#include "kernels/public_op.h"

namespace opserve {
namespace {

class SeparableOp : public FilteringOp<SeparableConvOptions> {
 public:
  using FilteringOp::FilteringOp;

  absl::StatusOr<TensorSpec> Output(const Operands& operands) const override {
    return SeparableOutput(operands, options());
  }

  Dims OutputLengths(std::span<const Dims> operands) const override {
    Dims y = FilteredLengths(operands);
    y[ChannelAxis(y.size(), options().layout)] = operands[3][0];
    return y;
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    return PlanSeparable(call.operands, options(), call.jobs, device);
  }

  Work WorkOf(const Invocation& call) const override {
    return {ProductsOf(call.y(), options().layout, *call.operands[1]) +
            ProductsOf(call.y(), options().layout, *call.operands[3])};
  }
};

}  // namespace

void AddSeparableOps(OpRegistry& registry) { registry.Add<SeparableOp>(); }

}  // namespace opserve
