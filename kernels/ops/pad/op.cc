// pad: adds or crops elements at both ends of each axis.

#include "kernels/ops/pad/pad.h"
#include "kernels/public_op.h"

namespace opserve {
namespace {

class PadOp : public PublicOp<PadOptions> {
 public:
  using PublicOp::PublicOp;

  absl::StatusOr<TensorSpec> Output(const Operands& operands) const override {
    return PadOutput(*operands[0], options());
  }

  Dims OutputLengths(std::span<const Dims> operands) const override {
    Dims y = operands[0];
    for (size_t axis = 0; axis < y.size(); ++axis)
      y[axis] = y[axis] + options().before[axis] + options().after[axis];
    return y;
  }

  Work WorkOf(const Invocation& call) const override {
    return {.table_bytes = PadTableBytes(call.x(), call.y(), options())};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    return PlanPad(call.x(), call.y(), options(), call.jobs, device);
  }

  OpPtr BeforeTranspose(std::span<const int> perm, const Operands& operands) const override {
    if (operands[0]->quantization.per_axis()) return nullptr;
    PadOptions moved = options();
    for (size_t axis = 0; axis < perm.size(); ++axis) {
      moved.before[perm[axis]] = options().before[axis];
      moved.after[perm[axis]] = options().after[axis];
    }
    return MakeOp(moved);
  }
};

}  // namespace

void AddPadOps(OpRegistry& registry) { registry.Add<PadOp>(); }

}  // namespace opserve
