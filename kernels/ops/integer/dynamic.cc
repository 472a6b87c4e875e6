#include "kernels/common/planning.h"
#include "kernels/model_op.h"
#include "kernels/ops/integer/integer.h"

namespace opserve {
namespace {

class DynamicQuantizeOp : public ModelOp {
 public:
  absl::string_view name() const override { return "dynamic_quantize"; }
  std::string Key() const override { return KeyOf(); }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    return std::vector<TensorSpec>{
        {DType::kU8, operands[0]->shape}, {DType::kF32, {}}, {DType::kU8, {}}};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    constexpr int64_t kMostParts = 1024, kLeastPart = 4096;
    const int64_t elements = call.x().elements();
    const int64_t each =
        RoundUp(CeilDiv(elements, kMostParts), IsCpu(device) ? 4 * kLeastPart : kLeastPart);
    const DynamicParams p{elements, each, DivisorOf(CeilDiv(elements, each))};
    const ProgramBuilder program("ops/integer/dynamic.cl", device, GroupSize(device, 256),
                                 call.jobs * elements);
    const int64_t groups = call.jobs * p.parts.value, items = groups * program.group_size();
    LaunchPlan plan;
    const BufferRef ranges = AddScratch(plan, 8 * groups);
    plan.launches = {
        program.Call("find_ranges", {kX, ranges}, p, items),
        program.Call("quantize_by_ranges", {kX, ranges, kY, OutputAt(1), OutputAt(2)}, p, items)};
    return plan;
  }
};

}  // namespace

OpPtr MakeDynamicQuantizeOp() { return std::make_shared<DynamicQuantizeOp>(); }

}  // namespace opserve
