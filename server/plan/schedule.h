// How one device runs a batch of one size: the launches, and the buffers that they share.
#pragma once

#include <vector>

#include "kernels/device_traits.h"
#include "kernels/launch_plan.h"
#include "server/plan/graph.h"

namespace opserve {

struct Schedule {
  static constexpr int kNoSlot = -1;

  struct Stage {
    LaunchPlan plan;
    std::vector<int> scratch_slots;
  };

  std::vector<Stage> stages;  // One for each node.
  // A slot is a buffer. Results and scratch share one if they are never needed at the same time.
  std::vector<int64_t> slot_bytes;
  std::vector<int> slot_of;   // For each value. An input has kNoSlot: it brings its own buffer.
  int64_t working_bytes = 0;  // Of all slots, and of the inputs that are not shared.
};

// Touches no device. Fails if the device cannot do a step, or a job needs too much memory.
absl::StatusOr<Schedule> MakeSchedule(const Graph& graph, int64_t jobs, const DeviceTraits& device,
                                      const Limits& limits);

// How many jobs of `graph` may share a batch: at least 1. `single` is the schedule of one job.
int64_t BatchCapacity(const Graph& graph, const Schedule& single, const DeviceTraits& device,
                      const Limits& limits);

}  // namespace opserve
