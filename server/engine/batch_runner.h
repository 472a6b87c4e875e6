// Gives each job of a batch its result or its error, whatever the device does.
#pragma once

#include <atomic>
#include <functional>
#include <span>
#include <vector>

#include "server/engine/executable_cache.h"
#include "server/engine/profile.h"

namespace opserve {

struct EngineCounts {
  int64_t batches = 0;
  int64_t batched_jobs = 0;  // In all batches, also those of one job.
  int64_t launches = 0;
  int64_t waiting_jobs = 0;  // For a lane, now.
};

// Thread-safe. A batch that runs out of memory is split in two.
class BatchRunner {
 public:
  using Jobs = std::span<const std::unique_ptr<Job>>;
  using Results = std::vector<absl::StatusOr<JobResult>>;

  struct Hooks {
    // As Slicer::Pause, with the jobs that are running.
    std::function<absl::Status(Jobs, Clock::duration)> pause;
    // Called after an error that may mean that the device is lost.
    std::function<void()> probe;
  };

  BatchRunner(Device& device, ExecutableCache& executables, const Limits& limits)
      : device_(device), executables_(executables), max_held_bytes_(limits.max_queued_bytes) {}

  // One result for each job. They are of one kind, and `queue` is idle.
  Results Run(Queue& queue, Jobs jobs, const Hooks& hooks);

  Profiler& profiler() { return profiler_; }

  // All but `waiting_jobs`.
  EngineCounts counts() const { return {batches_, batched_jobs_, launches_}; }

 private:
  void RunTogether(Queue& queue, Jobs jobs, const Hooks& hooks, Results& results);
  void Recover(const absl::Status& error, Queue& queue, Jobs jobs, const Hooks& hooks,
               Results& results);

  Device& device_;
  ExecutableCache& executables_;
  Profiler profiler_;
  const int64_t max_held_bytes_;
  std::atomic<int64_t> batches_ = 0;
  std::atomic<int64_t> batched_jobs_ = 0;
  std::atomic<int64_t> launches_ = 0;
};

}  // namespace opserve
