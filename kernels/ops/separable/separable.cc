#include "kernels/ops/separable/separable.h"

#include "core/status_macros.h"
#include "kernels/ops/depthwise/depthwise.h"
#include "kernels/ops/pointwise/pointwise.h"

namespace opserve {
namespace {

struct Stages {
  Convolution depthwise;
  DepthwiseConvOptions depthwise_options;
  Convolution pointwise;
  PointwiseConvOptions pointwise_options;
  TensorSpec y;
};

absl::StatusOr<Stages> Split(const Operands& operands, const SeparableConvOptions& o) {
  Stages stages;
  stages.depthwise = {*operands[0], *operands[1], operands[2], "", "mid"};
  stages.depthwise_options = {o.layout,     o.weights_layout, o.stride,        o.dilation,
                              o.pad,        o.auto_pad,       o.pad_mode,      o.ceil_mode,
                              o.activation, o.mid_scale,      o.mid_zero_point};
  ASSIGN_OR_RETURN(const Depthwise first,
                   CheckDepthwise(stages.depthwise, stages.depthwise_options));
  stages.pointwise = {first.y, *operands[3], operands[4], "pointwise_"};
  stages.pointwise_options = {o.layout, o.pointwise_activation, o.y_scale, o.y_zero_point};
  ASSIGN_OR_RETURN(stages.y, PointwiseOutput(stages.pointwise, stages.pointwise_options));
  return stages;
}

// Appends a stage that reads `x`, writes `y` and finds its weights at operand `weights`.
void Append(LaunchPlan stage, BufferRef x, int weights, BufferRef y, LaunchPlan& plan) {
  using Kind = BufferRef::Kind;
  for (Launch& launch : stage.launches) {
    for (BufferRef& ref : launch.buffers) {
      if (ref.kind == Kind::kOperand) {
        ref = ref.index == 0 ? x : BufferRef{Kind::kOperand, weights + ref.index - 1};
      } else if (ref.kind == Kind::kOutput) {
        ref = y;
      } else {
        ref.index += static_cast<int>(ref.kind == Kind::kTable ? plan.tables.size()
                                                               : plan.scratch_bytes.size());
      }
    }
    plan.launches.push_back(std::move(launch));
  }
  for (const int64_t bytes : stage.scratch_bytes) plan.scratch_bytes.push_back(bytes);
  for (std::vector<std::byte>& table : stage.tables) plan.tables.push_back(std::move(table));
}

}  // namespace

absl::StatusOr<TensorSpec> SeparableOutput(const Operands& operands,
                                           const SeparableConvOptions& options) {
  ASSIGN_OR_RETURN(Stages stages, Split(operands, options));
  return std::move(stages.y);
}

absl::StatusOr<LaunchPlan> PlanSeparable(const Operands& operands,
                                         const SeparableConvOptions& options, int64_t jobs,
                                         const DeviceTraits& device) {
  ASSIGN_OR_RETURN(const Stages stages, Split(operands, options));
  LaunchPlan plan;
  BufferRef mid = kNoBuffer;
  if (stages.pointwise.x.elements() > 0) {
    mid = AddScratch(plan, stages.pointwise.x.bytes() * jobs);
    ASSIGN_OR_RETURN(LaunchPlan first,
                     PlanDepthwise(stages.depthwise, stages.depthwise_options, jobs, device));
    Append(std::move(first), kX, 1, mid, plan);
  }
  ASSIGN_OR_RETURN(LaunchPlan second, PlanPointwise(stages.pointwise, stages.y,
                                                    stages.pointwise_options, jobs, device));
  Append(std::move(second), mid, 3, kY, plan);
  return plan;
}

}  // namespace opserve
