// Runs jobs on one device, in batches.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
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

// Thread-safe. A lane is a device queue. Whenever one is free, it takes the next job and those
// that can share its batch: a lone job never waits, and load forms batches by itself. A long batch
// runs in slices, and lends its lane to much smaller ones between them.
class Engine {
 public:
  enum class State {
    kWorking,
    kHung,  // Until the device answers.
    kLost,  // For good.
  };

  // Unless the engine is working, `turn_away` receives all jobs that have not started.
  static absl::StatusOr<std::unique_ptr<Engine>> Start(std::unique_ptr<Device> device,
                                                       const Limits& limits,
                                                       const EngineOptions& options,
                                                       std::function<void(Batch)> turn_away);

  // Completes all submitted jobs first, so it waits for a hung device.
  ~Engine();

  // With `alone`, the caller knows of no other work for its thread. A small job that finds a lane
  // free then runs before this returns, which saves waking another thread.
  void Submit(std::unique_ptr<Job> job, bool alone = false);

  // From now on no job waits for the batch delay.
  void StopDelaying();

  // Call it every `interval`. It notices a device that hangs, or that is lost while it is idle,
  // and never waits for the device itself.
  void Watch(Clock::duration interval);

  State state() const { return state_; }
  bool busy() const;  // Whether a thread may be waiting for the device.
  Device& device() const { return *device_; }
  EngineCounts counts() const;

 private:
  using Jobs = std::span<const std::unique_ptr<Job>>;
  using Results = std::vector<absl::StatusOr<JobResult>>;

  struct Lane {
    std::unique_ptr<Queue> queue;
    std::deque<Batch> running;     // Each has paused the one before. An empty one is a probe.
    Clock::duration stalled = {};  // For how long Watch has seen it make no progress.
  };

  Engine(std::unique_ptr<Device> device, const Limits& limits, const EngineOptions& options,
         std::function<void(Batch)> turn_away);

  void Work();
  void Enqueue(Batch jobs);
  Lane& TakeLane();
  // Runs the batch, frees the lane unless it was lent, and only then completes the jobs. It
  // releases `lock`. Batches that pause this one stay well below `allowed`.
  void Run(std::unique_lock<std::mutex>& lock, Lane& lane, Batch batch, const Cost& allowed);
  // Appends a result for each job.
  void Execute(Lane& lane, Jobs jobs, const Cost& allowed, Results& results);
  // Between two slices of `jobs`. An error says that nobody waits for them any more.
  absl::Status Lend(Lane& lane, Jobs jobs, const Cost& most, Clock::time_point until);
  // Finds out whether the device is lost.
  void Probe(Lane& lane);
  Cost LaneAllowance() const;

  const std::unique_ptr<Device> device_;
  const Limits limits_;
  const std::function<void(Batch)> turn_away_;
  ExecutableCache executables_;
  std::atomic<int64_t> batches_ = 0;
  std::atomic<int64_t> batched_jobs_ = 0;
  std::atomic<int64_t> launches_ = 0;

  // Guards all down to stopping_, changes of state_, and `done` and `cancelled` of running jobs.
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  BatchQueue waiting_;
  std::deque<Lane> lanes_;
  std::vector<Lane*> free_lanes_;
  Clock::duration quiet_ = {};  // For how long Watch has seen no batch end.
  bool probe_due_ = false;
  bool stopping_ = false;
  std::atomic<State> state_ = State::kWorking;

  std::optional<Builder> builder_;
  std::vector<std::jthread> workers_;
};

}  // namespace opserve
