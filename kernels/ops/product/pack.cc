#include "kernels/common/planning.h"
#include "kernels/model_op.h"
#include "kernels/ops/product/params.h"
#include "kernels/ops/product/product.h"

namespace opserve {
namespace {

class PackPanelsOp : public ModelOp {
 public:
  PackPanelsOp(View view, int depth_axes)
      : view_(std::move(view)), first_depth_axis_(view_.rank() - 1 - depth_axes) {}

  absl::string_view name() const override { return "pack_panels"; }
  std::string Key() const override { return KeyOf(view_, first_depth_axis_); }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    return std::vector<TensorSpec>{
        {operands[0]->dtype,
         {Product(view_.shape, 0, first_depth_axis_), panels(), depth(), PANEL}}};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    PackParams p{};
    for (int axis = view_.rank() - 2; axis >= 0; --axis) {
      p.axes[p.all_axes++] = {DivisorOf(view_.shape[axis]), view_.strides[axis]};
    }
    p.axes[p.all_axes++] = {DivisorOf(call.jobs), JobStride(call, 0)};
    p.depth_axes = view_.rank() - 1 - first_depth_axis_;
    p.start = view_.offset;
    p.columns = view_.shape.back();
    p.column_step = view_.strides.back();
    p.depth = DivisorOf(depth());
    p.panels = DivisorOf(panels());
    p.lines = call.jobs * call.y().elements() / PANEL;
    p.lines_per_item = IsCpu(device) ? 1024 : 1;

    ProgramBuilder program("ops/product/pack.cl", device, GroupSize(device, 256),
                           call.jobs * std::max(call.x().elements(), call.y().elements()));
    program.DefineType("X", BitsType(call.x().dtype));
    const int64_t items = IsCpu(device) ? CeilDiv(p.lines, p.lines_per_item) : p.lines * PANEL;
    LaunchPlan plan;
    plan.launches.push_back(program.Call("pack_panels", {kX, kY}, p, items));
    return plan;
  }

 private:
  int64_t depth() const { return Product(view_.shape, first_depth_axis_, view_.rank() - 1); }
  int64_t panels() const { return CeilDiv(view_.shape.back(), PANEL); }

  const View view_;
  const int first_depth_axis_;
};

}  // namespace

OpPtr MakePackOp(View view, int depth_axes) {
  return std::make_shared<PackPanelsOp>(std::move(view), depth_axes);
}

}  // namespace opserve
