// Runs jobs on one device, in batches.
#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "server/engine/batch_queue.h"
#include "server/engine/builder.h"
#include "server/engine/executable.h"

namespace opserve {

struct EngineOptions {
  int lanes = 0;  // 0: one under zero copy, where there is no transfer to overlap, and else two.
  std::chrono::microseconds batch_delay = {};
};

struct EngineCounts {
  int64_t batches = 0;
  int64_t batched_jobs = 0;  // In all batches, also those of one job.
  int64_t launches = 0;
  int64_t waiting_jobs = 0;  // For a lane, now.
};

// Thread-safe. A lane is a device queue that runs one batch at a time. Whenever one is free, it
// takes the oldest job and those that can share its batch: a lone job never waits, and load forms
// batches by itself.
class Engine {
 public:
  // `device` must outlive the engine.
  static absl::StatusOr<std::unique_ptr<Engine>> Start(Device& device, const Limits& limits,
                                                       const EngineOptions& options);

  // Completes all submitted jobs first.
  ~Engine();

  // With `alone`, the caller knows of no other work for its thread. A small job that finds a lane
  // free then runs before this returns, which saves waking another thread.
  void Submit(std::unique_ptr<Job> job, bool alone = false);

  // From now on no job waits for the batch delay.
  void StopDelaying();

  EngineCounts counts() const;

 private:
  using Results = std::vector<absl::StatusOr<JobResult>>;

  Engine(Device& device, const Limits& limits, const EngineOptions& options)
      : device_(device), executables_(device, limits), waiting_(options.batch_delay) {}

  void Work();
  void Enqueue(Batch jobs);
  std::unique_ptr<Queue> TakeLane();
  // Runs the batch, frees the lane, and only then completes the jobs.
  void Run(std::unique_ptr<Queue> lane, Batch batch);
  // Appends a result for each job.
  void Execute(Queue& lane, std::span<const std::unique_ptr<Job>> jobs, Results& results);

  Device& device_;
  ExecutableCache executables_;
  std::atomic<int64_t> batches_ = 0;
  std::atomic<int64_t> batched_jobs_ = 0;
  std::atomic<int64_t> launches_ = 0;

  mutable std::mutex mutex_;  // Guards waiting_, free_lanes_ and stopping_.
  std::condition_variable changed_;
  BatchQueue waiting_;
  std::vector<std::unique_ptr<Queue>> free_lanes_;
  bool stopping_ = false;

  std::optional<Builder> builder_;
  std::vector<std::jthread> workers_;
};

}  // namespace opserve
