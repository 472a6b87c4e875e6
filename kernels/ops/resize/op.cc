// resize: bilinear scaling with half-pixel centres.

#include "kernels/common/layouts.h"
#include "kernels/ops/resize/resize.h"
#include "kernels/public_op.h"

namespace opserve {
namespace {

class ResizeOp : public PublicOp<ResizeOptions> {
 public:
  using PublicOp::PublicOp;

  absl::StatusOr<TensorSpec> Output(const Operands& operands) const override {
    return ResizeOutput(*operands[0], options());
  }

  Dims OutputLengths(std::span<const Dims> operands) const override {
    Dims y = operands[0];
    std::ranges::copy(options().size, &y[HeightAxis(y.size(), options().layout)]);
    return y;
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    return PlanResize(call.x(), options(), call.jobs, device);
  }

  Work WorkOf(const Invocation& call) const override {
    return {ResizeArithmetic(call.x(), options()), ResizeTableBytes(call.x(), options())};
  }

  OpPtr BeforeTranspose(std::span<const int> perm, const Operands&) const override {
    const std::optional<Layout> layout = LayoutBefore(perm, options().layout);
    return layout ? MakeOp(ResizeOptions{options().size, *layout, options().antialias}) : nullptr;
  }
};

}  // namespace

void AddResizeOps(OpRegistry& registry) { registry.Add<ResizeOp>(); }

}  // namespace opserve
