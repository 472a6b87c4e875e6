// Schedules that are ready to launch.
#pragma once

#include <atomic>
#include <memory>
#include <utility>
#include <vector>

#include "kernels/runtime/device.h"
#include "server/engine/job.h"
#include "server/lru_cache.h"
#include "server/plan/schedule.h"

namespace opserve {

// A graph, loaded on one device for one batch size.
struct Executable {
  std::shared_ptr<const Graph> graph;
  Schedule schedule;
  std::vector<LoadedPlan> plans;  // The plan of each stage has moved here.
  int64_t capacity = 1;           // If it is for one job: how many such jobs a batch may hold.
  // PoCL generates code at a kernel's first launch, so only a later one is sure to be quick.
  mutable std::atomic<bool> has_run = false;
};

// Gives `job` its executable for running alone, and all that follows from that.
void Assign(std::shared_ptr<const Executable> single, Job& job);

// Thread-safe.
class ExecutableCache {
 public:
  // With `batch_all`, even jobs that are faster alone may share a batch.
  ExecutableCache(Device& device, const Limits& limits, bool batch_all);

  // Builds missing programs on the calling thread.
  absl::StatusOr<std::shared_ptr<const Executable>> Get(const std::shared_ptr<const Graph>& graph,
                                                        int64_t jobs);

  // Like Get for one job, but gives null where that would wait for a compiler, or for long tables.
  absl::StatusOr<std::shared_ptr<const Executable>> GetIfQuick(
      const std::shared_ptr<const Graph>& graph);

 private:
  absl::StatusOr<std::shared_ptr<const Executable>> Load(const std::shared_ptr<const Graph>& graph,
                                                         int64_t jobs, Schedule schedule);

  Device& device_;
  const Limits limits_;
  const bool batch_all_;
  // An entry keeps its graph alive, so the address in its key cannot come to mean another.
  LruCache<std::pair<const Graph*, int64_t>, Executable> cache_;
};

}  // namespace opserve
