// How one device runs a batch of one size, within the server's limits.
#pragma once

#include <vector>

#include "graph/memory_plan.h"
#include "kernels/device_traits.h"
#include "server/limits.h"

namespace opserve {

struct Schedule {
  std::vector<LaunchPlan> plans;  // One for each node.
  MemoryPlan memory;
};

// Touches no device. Fails if the device cannot do a step, or a job needs too much memory.
absl::StatusOr<Schedule> MakeSchedule(const Graph& graph, int64_t jobs, const DeviceTraits& device,
                                      const Limits& limits);

// How many jobs of `graph` may share a batch: at least 1. `single` is the schedule of one job.
int64_t BatchCapacity(const Graph& graph, const Schedule& single, const DeviceTraits& device,
                      const Limits& limits);

}  // namespace opserve
