// pointwise_conv: a 1x1 convolution, or a fully connected layer.

#include "kernels/common/layouts.h"
#include "kernels/ops/pointwise/pointwise.h"
#include "kernels/public_op.h"

namespace opserve {
namespace {

class PointwiseOp : public PublicOp<PointwiseConvOptions> {
 public:
  using PublicOp::PublicOp;

  absl::StatusOr<TensorSpec> Output(const Operands& operands) const override {
    return PointwiseOutput(ConvolutionOf(operands), options());
  }

  Dims OutputLengths(std::span<const Dims> operands) const override {
    Dims y = operands[0];
    y[ChannelAxis(y.size(), options().layout)] = operands[1][0];
    return y;
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    return PlanPointwise(ConvolutionOf(call.operands), call.y(), options(), call.jobs, device,
                         {call.epilogue, call.epilogue_operand()});
  }

  Work WorkOf(const Invocation& call) const override {
    return {ProductsOf(call.y(), options().layout, *call.operands[1])};
  }

  OpPtr BeforeTranspose(std::span<const int> perm, const Operands& operands) const override {
    PointwiseConvOptions moved = options();
    return SwitchLayout(perm, *operands[0], moved.layout) ? MakeOp(moved) : nullptr;
  }

  bool TakesEpilogue(const Operands& operands) const override {
    return IsFloat(operands[0]->dtype);
  }
};

}  // namespace

void AddPointwiseOps(OpRegistry& registry) { registry.Add<PointwiseOp>(); }

}  // namespace opserve
