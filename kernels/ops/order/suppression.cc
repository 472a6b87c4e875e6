#include "kernels/ops/order/suppression.h"

#include "core/status_macros.h"
#include "kernels/common/planning.h"
#include "kernels/model_op.h"
#include "kernels/ops/order/params.h"

namespace opserve {
namespace {

class SuppressionOp : public ModelOp {
 public:
  SuppressionOp(int64_t most, bool centred) : most_(most), centred_(centred) {}

  absl::string_view name() const override { return "suppression"; }
  std::string Key() const override { return KeyOf(most_, centred_); }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    const Shape& scores = operands[1]->shape;
    if (scores[2] > INT32_MAX) return Invalid("it takes at most ", INT32_MAX, " boxes");
    const int64_t slots = scores[0] * scores[1] * most_;
    ASSIGN_OR_RETURN(const TensorSpec picks, CheckSpec("picks", {DType::kS64, {slots, 3}}));
    return std::vector{picks, TensorSpec{DType::kBool, {slots}}};
  }

  Work WorkOf(const Invocation& call) const override {
    return {16 * static_cast<double>(call.operands[1]->elements()) * static_cast<double>(most_)};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const TensorSpec& scores = *call.operands[1];
    const bool has_least = call.operands.size() > 3 && call.operands[3];
    const SuppressionParams params{.lists = call.jobs * scores.shape[0] * scores.shape[1],
                                   .classes = DivisorOf(scores.shape[1]),
                                   .images = DivisorOf(scores.shape[0]),
                                   .boxes = scores.shape[2],
                                   .most = most_,
                                   .centred = centred_ ? 1 : 0,
                                   .has_least_score = has_least ? 1 : 0,
                                   .boxes_job_stride = JobStride(call, 0),
                                   .scores_job_stride = JobStride(call, 1),
                                   .overlap_job_stride = JobStride(call, 2),
                                   .least_score_job_stride = has_least ? JobStride(call, 3) : 0};
    ProgramBuilder program(
        "ops/order/suppression.cl", device, GroupSize(device, 256),
        call.jobs * std::max({call.x().elements(), scores.elements(), call.y().elements()}));
    program.DefineType("X", DType::kF32);
    LaunchPlan plan;
    const BufferRef candidates = AddScratch(plan, 8 * call.jobs * scores.elements());
    plan.launches.push_back(
        program.Call("suppress",
                     {InputAt(0), InputAt(1), InputAt(2), has_least ? InputAt(3) : kNoBuffer,
                      candidates, OutputAt(0), OutputAt(1)},
                     params, params.lists * program.group_size()));
    return plan;
  }

 private:
  const int64_t most_;
  const bool centred_;
};

}  // namespace

OpPtr MakeSuppression(int64_t most, bool centred) {
  return std::make_shared<SuppressionOp>(most, centred);
}

}  // namespace opserve
