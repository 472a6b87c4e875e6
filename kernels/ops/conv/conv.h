// The validation and the launch plan of conv.
#pragma once

#include <array>

#include "kernels/common/checks.h"
#include "kernels/convolution/convolution.h"
#include "kernels/convolution/window_checks.h"

namespace opserve {

// A dense convolution that has passed its checks.
struct DenseConv {
  TensorSpec y;
  Picture input;
  Picture filters;                        // The weights as one picture for each filter.
  std::array<WindowPlacement, 2> window;  // On the rows and on the columns.
};

inline WeightsLayout ConvWeightsLayout(const ConvOptions& options) {
  return options.weights_layout.value_or(options.layout == Layout::kNchw ? WeightsLayout::kOihw
                                                                         : WeightsLayout::kOhwi);
}

absl::StatusOr<DenseConv> CheckConv(const Convolution& tensors, const ConvOptions& options);

absl::StatusOr<LaunchPlan> PlanConv(const Invocation& call, const ConvOptions& options,
                                    const DeviceTraits& device);

}  // namespace opserve
