// The validation and the launch plan of pad.
#pragma once

#include "kernels/operators.h"

namespace opserve {

// What negative counts leave of an axis.
inline int64_t Cropped(int64_t length, int64_t before, int64_t after) {
  return length + std::min<int64_t>(before, 0) + std::min<int64_t>(after, 0);
}

// The output of padding `x`, or why it cannot be padded.
absl::StatusOr<TensorSpec> PadOutput(const TensorSpec& x, const PadOptions& options);

// On any device. Here and below, `y` is what PadOutput gave.
int64_t PadTableBytes(const TensorSpec& x, const TensorSpec& y, const PadOptions& options);

LaunchPlan PlanPad(const TensorSpec& x, const TensorSpec& y, const PadOptions& options,
                   int64_t jobs, const DeviceTraits& device);

// The bits of the constant. `options` have passed PadOutput.
uint64_t PadValueBits(const TensorSpec& x, const PadOptions& options);

}  // namespace opserve
