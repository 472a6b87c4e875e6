// The validation and the launch plan of depthwise_conv.
#pragma once

#include "kernels/common/checks.h"
#include "kernels/convolution/convolution.h"
#include "kernels/operators.h"
#include "kernels/ops/depthwise/params.h"

namespace opserve {

// A depthwise convolution that has passed its checks.
struct Depthwise {
  TensorSpec y;
  Picture input;
  int64_t filters = 0;
  WeightsLayout weights_layout = WeightsLayout::kOihw;
  WindowAxis rows = {};  // Without the tiles, which the plan chooses.
  WindowAxis columns = {};
};

inline WeightsLayout UsualWeightsLayout(Layout layout) {
  return layout == Layout::kNchw ? WeightsLayout::kOihw : WeightsLayout::k1hwo;
}

absl::StatusOr<Depthwise> CheckDepthwise(const Convolution& tensors,
                                         const DepthwiseConvOptions& options);

absl::StatusOr<LaunchPlan> PlanDepthwise(const Convolution& tensors,
                                         const DepthwiseConvOptions& options, int64_t jobs,
                                         const DeviceTraits& device);

}  // namespace opserve
