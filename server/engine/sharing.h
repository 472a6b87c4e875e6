// How jobs share the cores of a CPU.
//
// Each launch ends with some cores waiting for the last one. In a model of many short launches that
// wastes a fifth of the time, so several batches of models run side by side and fill each other's
// gaps. Each is kept small enough for its tensors to stay in the cache. While there is work for
// every lane, each keeps to its own cores, so that a layer finds its input in their caches. All
// other jobs run one batch at a time, which makes those batches as large as can be.
#pragma once

#include <algorithm>

#include "kernels/runtime/device.h"
#include "server/plan/request_plan.h"

namespace opserve {

inline int LanesOfCpu(const Device& device) {
  return device.traits().compute_units < 2 ? 1
                                           : std::clamp(device.traits().compute_units / 2, 2, 8);
}

// The jobs in one of the batches that run side by side, or 0 if this job is not for them.
inline int64_t SideBySideCapacity(const RequestPlan& plan, int64_t working_bytes,
                                  const Device& device, const Limits& limits) {
  constexpr double kLeastArithmetic = 1e7;
  const int lanes = LanesOfCpu(device);
  // Together they add a quarter to the memory that one lane may take.
  const int64_t room = limits.max_working_bytes / 4 / lanes;
  if (!device.zero_copy() || plan.constants == nullptr || plan.size.arithmetic < kLeastArithmetic ||
      working_bytes > room) {
    return 0;
  }
  // Cores that share a batch wait for each other, which more jobs make rarer.
  const int64_t cache =
      std::min<int64_t>(room, (device.traits().compute_units > lanes ? 32 : 8) << 20);
  return std::max<int64_t>(1, cache / std::max<int64_t>(working_bytes, 1));
}

}  // namespace opserve
