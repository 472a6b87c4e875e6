// conv: a dense or grouped 2-D convolution.

#include "kernels/convolution/windows.h"
#include "kernels/ops/conv/conv.h"
#include "kernels/public_op.h"

namespace opserve {
namespace {

class ConvOp : public PublicOp<ConvOptions> {
 public:
  using PublicOp::PublicOp;

  absl::StatusOr<TensorSpec> Output(const Operands& operands) const override {
    ASSIGN_OR_RETURN(DenseConv conv, CheckConv(ConvolutionOf(operands), options()));
    return std::move(conv.y);
  }

  Dims OutputLengths(std::span<const Dims> operands) const override {
    const Dims& weights = operands[1];
    const bool oihw = ConvWeightsLayout(options()) == WeightsLayout::kOihw;
    return WindowedLengths(operands[0], options(), weights[0],
                           std::span(weights).subspan(oihw ? 2 : 1, 2));
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    return PlanConv(call, options(), device);
  }

  Work WorkOf(const Invocation& call) const override {
    return {ProductsOf(call.y(), options().layout, *call.operands[1])};
  }

  OpPtr Absorb(const Op& producer, const TensorSpec& x) const override {
    return AbsorbPad(producer, x, options());
  }

  OpPtr BeforeTranspose(std::span<const int> perm, const Operands& operands) const override {
    ConvOptions moved = options();
    moved.weights_layout = ConvWeightsLayout(options());
    return SwitchLayout(perm, *operands[0], moved.layout) ? MakeOp(moved) : nullptr;
  }

  // The kernels of both layouts read ohwi.
  std::optional<Packing> Pack(const Operands&) const override {
    if (ConvWeightsLayout(options()) == WeightsLayout::kOhwi) return std::nullopt;
    ConvOptions packed = options();
    packed.weights_layout = WeightsLayout::kOhwi;
    return Packing{1, {TransposeOptions{{0, 2, 3, 1}}}, MakeOp(packed)};
  }

  bool TakesEpilogue(const Operands& operands) const override {
    return IsFloat(operands[0]->dtype);
  }
};

}  // namespace

void AddConvOps(OpRegistry& registry) { registry.Add<ConvOp>(); }

}  // namespace opserve
