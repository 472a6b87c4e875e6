// The one form that every request takes on its way to a device.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "opserve/tensor.h"
#include "server/engine/resident_tensor.h"
#include "server/plan/graph.h"

namespace opserve {

class Engine;
struct Executable;

using Clock = std::chrono::steady_clock;

// What a job or a batch takes of a device.
struct Cost {
  double arithmetic = 0;
  double bytes = 0;

  static constexpr Cost Unlimited() {
    return {std::numeric_limits<double>::infinity(), std::numeric_limits<double>::infinity()};
  }
};

// The elements of one input: `resident` if that is set, or else `bytes`.
struct JobInput {
  Buffer bytes = {};      // Just the tensor's, on the host.
  bool borrowed = false;  // They lie in shared memory, where their owner can still change them.
  std::shared_ptr<const ResidentTensor> resident = {};
};

struct JobResult {
  std::shared_ptr<const Graph> graph;
  std::vector<Bytes> outputs;  // As in graph->outputs. One with a destination is empty.
  int64_t batch_size = 1;
  double queue_seconds = 0;
  double transfer_seconds = 0;
  double compute_seconds = 0;
};

struct Job {
  std::shared_ptr<const Graph> graph;
  // The graph's inputs are `inputs` and then `weights`, which a model keeps for all its jobs.
  std::vector<JobInput> inputs;
  std::span<const JobInput> weights;
  // For each output, the shared memory to put it in, if any. The list may end early.
  std::vector<std::optional<Buffer>> destinations;

  // Where its inputs were placed. It counts towards that engine's load while it holds this.
  std::shared_ptr<Engine> engine;

  size_t caller = 0;      // Callers take turns.
  uint64_t priority = 0;  // 1 is the highest, and 0 is lower than any other.
  bool urgent = false;    // It does not wait for the batch delay.
  Clock::time_point deadline = Clock::time_point::max();
  std::shared_ptr<const std::atomic<bool>> cancelled;  // May be null.
  // Called exactly once, on any thread. By then the job has let go of its inputs.
  std::function<void(absl::StatusOr<JobResult>)> done;

  // Set by the engine.
  Clock::time_point submitted;
  size_t kind = 0;       // Equal for jobs that can share a batch, and very rarely for others.
  int64_t capacity = 1;  // The most jobs in its batch.
  Cost cost;
  absl::Status given_up;  // If its caller did so while it ran. It then writes no shared memory.
  std::shared_ptr<const Executable> executable;  // For running alone.

  const JobInput& input(size_t index) const {
    return index < inputs.size() ? inputs[index] : weights[index - inputs.size()];
  }
  const Buffer* destination(size_t output) const {
    return output < destinations.size() && destinations[output] ? &*destinations[output] : nullptr;
  }
};

using Batch = std::vector<std::unique_ptr<Job>>;

// A hash of all that Compatible compares.
size_t KindOf(const Job& job);

// Whether the jobs have one graph and the same shared inputs, so that they can share a batch.
bool Compatible(const Job& a, const Job& b);

// OK, or why nobody waits for the job any more.
absl::Status CheckWanted(const Job& job, Clock::time_point now);

// Destroys the job and calls its `done`, unless that has been taken from it.
void Complete(std::unique_ptr<Job> job, absl::StatusOr<JobResult> result);

}  // namespace opserve
