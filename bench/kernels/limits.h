// What a device can do at best, measured with kernels that do nothing else.
#pragma once

#include "kernels/tuning/timing.h"

namespace opserve::bench {

struct Limits {
  double copy_rate = 0;       // Bytes read plus bytes written, in a second.
  double fma_rate = 0;        // f32 multiply-adds in a second.
  double launch_seconds = 0;  // Of an empty kernel. No limit counts it.
};

absl::StatusOr<Limits> MeasureLimits(Device& device, const Stopwatch& stopwatch);

}  // namespace opserve::bench
