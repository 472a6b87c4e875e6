// convert: from any element type to any other, quantized or not.

#include "kernels/ops/convert/convert.h"
#include "kernels/public_op.h"

namespace opserve {
namespace {

class ConvertOp : public PublicOp<ConvertOptions> {
 public:
  using PublicOp::PublicOp;

  absl::StatusOr<TensorSpec> Output(const Operands& operands) const override {
    return ConvertOutput(*operands[0], options());
  }

  Dims OutputLengths(std::span<const Dims> operands) const override { return operands[0]; }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    return PlanConvert(call.x(), call.y(), options(), call.jobs, device);
  }

  bool TakesNegativeScales() const override { return true; }

  OpPtr BeforeTranspose(std::span<const int>, const Operands& operands) const override {
    return operands[0]->quantization.per_axis() || options().y_axis ? nullptr : MakeOp(options());
  }
};

}  // namespace

void AddConvertOps(OpRegistry& registry) { registry.Add<ConvertOp>(); }

}  // namespace opserve
