// What a device can do at best, measured with kernels that do nothing else.
#pragma once

#include "kernels/runtime/device.h"

namespace opserve {

struct Peaks {
  double copy_rate = 0;       // Bytes read plus bytes written, in a second.
  double fma_rate = 0;        // f32 multiply-adds in a second.
  double matrix_rate = 0;     // Those of 16-bit matrices, on the matrix units if there are any.
  double launch_seconds = 0;  // Of an empty kernel. No limit counts it.
};

// It takes a second or two, and at most `most_bytes` of the device's memory.
absl::StatusOr<Peaks> MeasurePeaks(Device& device, int64_t most_bytes);

}  // namespace opserve
