// transpose: reorders the axes.

#include "kernels/ops/transpose/transpose.h"
#include "kernels/public_op.h"

namespace opserve {
namespace {

class TransposeOp : public PublicOp<TransposeOptions> {
 public:
  using PublicOp::PublicOp;

  absl::StatusOr<TensorSpec> Output(const Operands& operands) const override {
    return TransposeOutput(*operands[0], options());
  }

  Dims OutputLengths(std::span<const Dims> operands) const override {
    Dims y;
    for (const int axis : PermutationOf(operands[0].size(), options()))
      y.push_back(operands[0][axis]);
    return y;
  }

  Work WorkOf(const Invocation& call) const override {
    return {.table_bytes = TransposeTableBytes(call.x(), options())};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    return PlanTranspose(call.x(), options(), call.jobs, device);
  }
};

}  // namespace

void AddTransposeOps(OpRegistry& registry) { registry.Add<TransposeOp>(); }

}  // namespace opserve
