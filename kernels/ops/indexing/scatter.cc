#include "kernels/ops/indexing/scatter.h"

#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/common/planning.h"
#include "kernels/copy/strided_copy.h"
#include "kernels/model_op.h"
#include "kernels/ops/indexing/params.h"
#include "kernels/ops/order/top_k.h"

namespace opserve {
namespace {

static_assert(static_cast<int>(ScatterMode::kMax) == SCATTER_MAX);

class ScatterOp : public ModelOp {
 public:
  ScatterOp(ScatterMode mode, bool distinct) : mode_(mode), distinct_(distinct) {}

  absl::string_view name() const override { return "scatter"; }
  std::string Key() const override { return KeyOf(mode_, distinct_); }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    return std::vector{*operands[0]};
  }

  Work WorkOf(const Invocation& call) const override {
    return {static_cast<double>(call.x().elements() + call.operands[2]->elements()) +
            SortingWork(1, call.operands[1]->elements(), call.operands[1]->elements())};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const TensorSpec& x = call.x();
    const DType type = mode_ == ScatterMode::kReplace ? BitsType(x.dtype) : x.dtype;
    RETURN_IF_ERROR(CheckArithmetic(type, device));
    LaunchPlan plan;
    plan.launches.push_back(PlanStridedCopy(
        {.dtype = x.dtype,
         .from = kX,
         .to = kY,
         .axes = {{call.jobs, JobStride(call, 0), x.elements()}, {x.elements(), 1, 1}}},
        device));
    const int64_t updates = call.operands[1]->elements();
    if (updates == 0) return plan;

    // A CPU's item goes through all updates in order. A GPU's takes those of one row, which
    // sorting has made neighbours.
    const bool sorted = !IsCpu(device) && !distinct_;
    BufferRef places = InputAt(1);
    BufferRef order = places;
    if (sorted) {
      const int64_t lists = call.per_job[1] ? call.jobs : 1;
      places = AddScratch(plan, lists * updates * 8);
      order = AddScratch(plan, lists * updates * 8);
      AddSorting(plan, {DType::kS64, InputAt(1), places, order, lists, updates, updates, false},
                 device);
    }
    const int64_t row = x.shape[1];
    const int64_t strip = IsCpu(device) ? 1024 : 1;
    const int64_t strips = CeilDiv(row, strip);
    const ScatterParams params{.items = call.jobs * strips * (IsCpu(device) ? 1 : updates),
                               .mode = static_cast<int64_t>(mode_),
                               .sorted = sorted ? 1 : 0,
                               .rows = x.shape[0],
                               .row = row,
                               .updates = DivisorOf(updates),
                               .strips = DivisorOf(strips),
                               .strip = strip,
                               .places_job_stride = JobStride(call, 1),
                               .updates_job_stride = JobStride(call, 2)};
    ProgramBuilder program("ops/indexing/scatter.cl", device, GroupSize(device, 256),
                           call.jobs * std::max(x.elements(), updates * row));
    program.DefineType("X", type);
    plan.launches.push_back(
        program.Call("scatter", {places, order, InputAt(2), kY}, params, params.items));
    return plan;
  }

 private:
  const ScatterMode mode_;
  const bool distinct_;
};

}  // namespace

OpPtr MakeScatter(ScatterMode mode, bool distinct) {
  return std::make_shared<ScatterOp>(mode, distinct);
}

}  // namespace opserve
