// A schedule that is ready to launch.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "kernels/runtime/device.h"
#include "server/engine/slicer.h"
#include "server/plan/schedule.h"

namespace opserve {

// The outputs of a model's fold, on one device.
using DeviceConstants = std::vector<Buffer>;

// A graph, loaded on one device for one batch size.
struct Executable {
  std::shared_ptr<const Graph> graph;
  int64_t jobs = 1;
  Schedule schedule;
  std::vector<LoadedPlan> plans;                       // Those of the schedule have moved here.
  mutable std::vector<std::vector<LaunchTime>> times;  // For each plan, one for each launch.
  std::shared_ptr<const DeviceConstants> constants;    // Null unless it is a model's.
  int64_t capacity = 1;       // If it is for one job: how many such jobs a batch may hold.
  bool side_by_side = false;  // The same, as in sharing.h.
  bool light = false;   // It computes so little that its commands take longer than its kernels.
  bool remote = false;  // It is light, and its inputs and results stay in the host's memory.
  // Some drivers generate code at a kernel's first launch, so only a later one is sure to be quick.
  mutable std::atomic<bool> has_run = false;

  // What its launches are expected to take.
  double seconds() const;
};

// Builds missing programs on the calling thread. `schedule` is that of `graph` for so many jobs.
absl::StatusOr<std::shared_ptr<Executable>> LoadExecutable(Device& device,
                                                           std::shared_ptr<const Graph> graph,
                                                           int64_t jobs, Schedule schedule,
                                                           ProgramLife life);

}  // namespace opserve
