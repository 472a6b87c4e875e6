#include "kernels/common/planning.h"
#include "kernels/model_op.h"
#include "kernels/ops/integer/integer.h"

namespace opserve {
namespace {

class IntegerPackOp : public ModelOp {
 public:
  explicit IntegerPackOp(View view) : view_(std::move(view)) {}

  absl::string_view name() const override { return "pack_bytes"; }
  std::string Key() const override { return KeyOf(view_); }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands&) const override {
    const int64_t matrices = view_.shape[0], columns = view_.shape[2];
    return std::vector<TensorSpec>{
        {DType::kU32,
         {matrices, CeilDiv(columns, INTEGER_PANEL), CeilDiv(view_.shape[1], 4), INTEGER_PANEL}},
        {DType::kS32, {matrices, columns}}};
  }

  Work WorkOf(const Invocation&) const override {
    return {4 * static_cast<double>(view_.elements())};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const int64_t padded = RoundUp(view_.shape[2], INTEGER_PANEL);
    const int64_t columns = call.jobs * view_.shape[0] * padded;
    const IntegerPackParams p{.start = view_.offset,
                              .job_stride = JobStride(call, 0),
                              .matrix_step = view_.strides[0],
                              .depth_step = view_.strides[1],
                              .column_step = view_.strides[2],
                              .depth = view_.shape[1],
                              .words = CeilDiv(view_.shape[1], 4),
                              .columns = view_.shape[2],
                              .items = IsCpu(device) ? columns / INTEGER_PANEL : columns,
                              .padded_columns = DivisorOf(padded),
                              .matrices = DivisorOf(view_.shape[0]),
                              .flip = call.x().dtype == DType::kU8 ? 0x80 : 0};
    const ProgramBuilder program("ops/integer/pack.cl", device, GroupSize(device, 128),
                                 call.jobs * std::max(call.x().elements(), call.y().elements()));
    LaunchPlan plan;
    plan.launches.push_back(program.Call("pack_bytes", {kX, kY, OutputAt(1)}, p, p.items));
    return plan;
  }

 private:
  const View view_;
};

}  // namespace

OpPtr MakeIntegerPackOp(View view) { return std::make_shared<IntegerPackOp>(std::move(view)); }

}  // namespace opserve
