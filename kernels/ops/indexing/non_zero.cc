#include "kernels/ops/indexing/non_zero.h"

#include "core/status_macros.h"
#include "kernels/common/planning.h"
#include "kernels/model_op.h"
#include "kernels/ops/indexing/params.h"

namespace opserve {
namespace {

class NonZeroOp : public ModelOp {
 public:
  absl::string_view name() const override { return "non_zero"; }
  std::string Key() const override { return KeyOf(); }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    ASSIGN_OR_RETURN(const TensorSpec y,
                     CheckSpec("y", {DType::kS64, {operands[0]->rank(), operands[0]->elements()}}));
    return std::vector{y};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const TensorSpec& x = call.x();
    NonZeroParams params{};
    params.count = x.elements() * call.jobs;
    params.span = IsCpu(device) ? 4096 : 1;
    params.rank = x.rank();
    params.elements = DivisorOf(x.elements());
    for (int axis = 0; axis < x.rank(); ++axis) params.lengths[axis] = DivisorOf(x.shape[axis]);
    const ProgramBuilder program("ops/indexing/non_zero.cl", device, GroupSize(device, 256),
                                 params.count * x.rank());
    LaunchPlan plan;
    plan.launches.push_back(
        program.Call("non_zero", {kX, kY}, params, CeilDiv(params.count, params.span)));
    return plan;
  }
};

}  // namespace

OpPtr MakeNonZero() { return std::make_shared<NonZeroOp>(); }

}  // namespace opserve
