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
#include "server/engine/batch_runner.h"
#include "server/engine/builder.h"
#include "server/engine/lanes.h"

namespace opserve {

struct EngineOptions {
  int lanes = 0;  // 0: two, or under zero copy as sharing.h says.
  std::chrono::microseconds batch_delay = {};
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

  // Frees what it holds for models that are gone, and its idle buffers.
  void FreeMemory();

  State state() const { return state_; }
  bool busy() const;  // Whether a thread may be waiting for the device or a compiler.
  Device& device() const { return *device_; }
  EngineCounts counts() const;

 private:
  using Jobs = BatchRunner::Jobs;

  Engine(std::unique_ptr<Device> device, const Limits& limits, const EngineOptions& options,
         std::function<void(Batch)> turn_away);

  void Work();
  void StartBuilders();
  void Enqueue(Batch jobs);
  // Runs the batch, frees the lane unless it was lent, and only then completes the jobs. It
  // releases `lock`. Batches that pause this one stay well below `allowed`.
  void Run(std::unique_lock<std::mutex>& lock, Lane& lane, Batch batch, const Cost& allowed);
  // Between two slices of `jobs`. An error says that nobody waits for them any more.
  absl::Status Lend(Lane& lane, Jobs jobs, const Cost& most, Clock::time_point until);
  // Finds out whether the device is lost.
  void Probe(Lane& lane);
  Cost LaneAllowance() const;
  // Whether a free lane may take only jobs that run side by side.
  bool OnlyBeside() const { return shares_cores_ && lanes_.any_exclusive(); }

  const std::unique_ptr<Device> device_;
  const Limits limits_;
  const bool shares_cores_;
  const std::function<void(Batch)> turn_away_;
  ExecutableCache executables_;
  BatchRunner runner_;

  // Guards all down to stopping_, changes of state_, and `done` and `cancelled` of running jobs.
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  BatchQueue waiting_;
  Lanes lanes_;
  bool probe_due_ = false;
  bool stopping_ = false;
  std::atomic<State> state_ = State::kWorking;

  // A job that needs no compiler must not wait behind those that do.
  std::optional<Builder> builder_;
  std::optional<Builder> loader_;
  std::optional<Builder> measurer_;  // For the first job that asks for a profile.
  std::vector<std::jthread> workers_;
};

}  // namespace opserve
