#include "kernels/common/planning.h"
#include "kernels/model_op.h"
#include "kernels/ops/integer/integer.h"

namespace opserve {
namespace {

class IntegerSumOp : public ModelOp {
 public:
  explicit IntegerSumOp(const IntegerSum& sum) : sum_(sum) {}

  absl::string_view name() const override { return "integer_sum"; }
  std::string Key() const override {
    const IntegerEnding& e = sum_.ending;
    return KeyOf(sum_.zero_points, std::as_bytes(std::span(sum_.factors)), e.least, e.most,
                 e.zero_point);
  }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    return std::vector{*operands[0]};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const bool joined = call.per_job[0] && call.per_job[1];
    const int lanes = IsCpu(device) ? 16 : 4;
    IntegerSumParams p{};
    p.jobs = joined ? 1 : call.jobs;
    p.elements = call.y().elements() * call.jobs / p.jobs;
    p.per_item = IsCpu(device) ? 16 << 10 : lanes;
    p.items = DivisorOf(CeilDiv(p.elements, p.per_item));
    p.flip = call.x().dtype == DType::kS8 ? 0x80 : 0;
    for (size_t i = 0; i < 2; ++i) {
      p.job_stride[i] = JobStride(call, i);
      p.zero_points[i] = sum_.zero_points[i] + p.flip;
    }
    for (size_t i = 0; i < sum_.factors.size(); ++i) {
      p.multipliers[i] = sum_.factors[i].multiplier;
      p.shifts[i] = sum_.factors[i].shift;
    }
    p.least = static_cast<int64_t>(sum_.ending.least);
    p.most = static_cast<int64_t>(sum_.ending.most);
    p.zero_point = sum_.ending.zero_point;
    ProgramBuilder program("ops/integer/sum.cl", device, GroupSize(device, 256),
                           call.jobs * call.y().elements());
    program.Define("LANES", lanes);
    LaunchPlan plan;
    plan.launches.push_back(
        program.Call("integer_sum", {kX, InputAt(1), kY}, p, p.jobs * p.items.value));
    return plan;
  }

 private:
  const IntegerSum sum_;
};

}  // namespace

OpPtr MakeIntegerSumOp(const IntegerSum& sum) { return std::make_shared<IntegerSumOp>(sum); }

}  // namespace opserve
