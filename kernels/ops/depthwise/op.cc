// depthwise_conv: filters each channel by itself.

#include "kernels/ops/depthwise/filtering_op.h"
#include "kernels/public_op.h"

namespace opserve {
namespace {

class DepthwiseOp : public FilteringOp<DepthwiseConvOptions> {
 public:
  using FilteringOp::FilteringOp;

  absl::StatusOr<TensorSpec> Output(const Operands& operands) const override {
    ASSIGN_OR_RETURN(Depthwise conv, CheckDepthwise(ConvolutionOf(operands), options()));
    return std::move(conv.y);
  }

  Dims OutputLengths(std::span<const Dims> operands) const override {
    return FilteredLengths(operands);
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    return PlanDepthwise(ConvolutionOf(call.operands), options(), call.jobs, device);
  }

  Work WorkOf(const Invocation& call) const override {
    return {ProductsOf(call.y(), options().layout, *call.operands[1])};
  }
};

}  // namespace

void AddDepthwiseOps(OpRegistry& registry) { registry.Add<DepthwiseOp>(); }

}  // namespace opserve
