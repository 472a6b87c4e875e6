#include "kernels/ops/sample/roi_align.h"

#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/model_op.h"
#include "kernels/ops/sample/params.h"
#include "kernels/sweep/sweep.h"

namespace opserve {
namespace {

class RoiAlignOp : public ModelOp {
 public:
  explicit RoiAlignOp(const RoiAlignment& alignment) : o_(alignment) {}

  absl::string_view name() const override { return "roi_align"; }
  std::string Key() const override {
    return KeyOf(o_.rows, o_.columns, o_.samples, o_.maximum, o_.half_pixel, o_.scale);
  }
  absl::string_view fault() const override { return "a box's batch index is out of range"; }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    const TensorSpec& x = *operands[0];
    const TensorSpec y{x.dtype, {operands[1]->shape[0], o_.rows, o_.columns, x.shape[3]}};
    RETURN_IF_ERROR(CheckSpec("y", y).status());
    return std::vector{y};
  }

  Work WorkOf(const Invocation& call) const override {
    return {.arithmetic = Loads(call.x()) * static_cast<double>(call.y().elements())};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const TensorSpec& x = call.x();
    RETURN_IF_ERROR(CheckArithmetic(x.dtype, device));
    const int64_t outputs = call.y().elements() * call.jobs;
    const RoiAlignParams p{.sweep = SweepOf(outputs / x.shape[3], x.shape[3], Loads(x), device),
                           .end = BufferElements(call, 0),
                           .x_stride = JobStride(call, 0),
                           .boxes_stride = JobStride(call, 1),
                           .pictures_stride = JobStride(call, 2),
                           .pictures = x.shape[0],
                           .height = x.shape[1],
                           .width = x.shape[2],
                           .boxes = DivisorOf(call.y().shape[0]),
                           .rows = DivisorOf(o_.rows),
                           .columns = DivisorOf(o_.columns),
                           .samples = o_.samples,
                           .maximum = o_.maximum,
                           .half_pixel = o_.half_pixel,
                           .scale = o_.scale};
    ProgramBuilder program("ops/sample/roi_align.cl", device, GroupSize(device, 128),
                           std::max({p.end, outputs, BufferElements(call, 1)}));
    program.DefineType("X", x.dtype);
    LaunchPlan plan;
    plan.launches.push_back(
        program.Call("roi_align", {kX, InputAt(1), InputAt(2), kY, kFaults}, p, ItemsOf(p.sweep)));
    return plan;
  }

 private:
  // For one bin of a box as large as the picture.
  double Loads(const TensorSpec& x) const {
    if (o_.samples > 0) return 4.0 * o_.samples * o_.samples;
    return 4 * static_cast<double>(CeilDiv(x.shape[1], o_.rows) * CeilDiv(x.shape[2], o_.columns));
  }

  const RoiAlignment o_;
};

}  // namespace

OpPtr MakeRoiAlign(const RoiAlignment& alignment) {
  return std::make_shared<RoiAlignOp>(alignment);
}

}  // namespace opserve
