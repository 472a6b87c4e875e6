// The one form that every request takes on its way to a device.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "opserve/profile.h"
#include "opserve/tensor.h"
#include "server/engine/resident_tensor.h"
#include "server/plan/request_plan.h"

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

// Whether shared memory has stayed whole. A result counts only if so.
using MemoryCheck = std::function<absl::Status()>;

// The elements of one input: `resident` if that is set, or else `bytes`.
struct JobInput {
  Buffer bytes = {};  // Just the tensor's, on the host.
  // Set if they lie in shared memory, where their owner can still change them.
  MemoryCheck borrowed = {};
  std::shared_ptr<const ResidentTensor> resident = {};
};

struct JobResult {
  std::shared_ptr<const RequestPlan> plan;
  std::vector<Bytes> outputs;  // As in the graph. One with a destination is empty.
  int64_t batch_size = 1;
  double queue_seconds = 0;
  double transfer_seconds = 0;
  double compute_seconds = 0;
  std::vector<StepProfile> steps = {};  // If the job asks for a profile.
  double decode_seconds = 0;            // Of the request's images.

  // Adds the times of a job that ran before, for the same request.
  void Follow(const JobResult& earlier);
};

struct Job {
  std::shared_ptr<const RequestPlan> plan;
  std::vector<JobInput> inputs;  // In the order of the request.
  // For each output, the shared memory to put it in, if any. The list may end early.
  std::vector<std::optional<Buffer>> destinations;
  std::vector<MemoryCheck> destination_checks;

  // Where its inputs were placed. It counts towards that engine's load while it holds this.
  std::shared_ptr<Engine> engine;

  size_t caller = 0;      // Callers take turns.
  uint64_t priority = 0;  // 1 is the highest, and 0 is lower than any other.
  bool warm_up = false;   // It only tries out a model, so its data is made up.
  bool hurried = false;   // It does not wait for the batch delay.
  bool profile = false;   // It runs alone, and each of its steps is timed.
  Clock::time_point deadline = Clock::time_point::max();
  std::shared_ptr<const std::atomic<bool>> cancelled;  // May be null.
  // Called exactly once, on any thread. By then the job has let go of its inputs.
  std::function<void(absl::StatusOr<JobResult>)> done;

  // Set by the engine.
  Clock::time_point submitted;
  size_t kind = 0;            // Equal for jobs that can share a batch, and very rarely for others.
  int64_t capacity = 1;       // The most jobs in its batch.
  bool side_by_side = false;  // See sharing.h.
  Cost cost;
  // Why it has failed while its batch runs on. It then writes no shared memory.
  absl::Status given_up;
  bool delivering = false;                       // A write to its shared memory has been queued.
  std::shared_ptr<const Executable> executable;  // For running alone.

  // By its place among the graph's inputs.
  const JobInput& input(size_t index) const { return inputs[plan->input_order[index]]; }
  const Buffer* destination(size_t output) const {
    return output < destinations.size() && destinations[output] ? &*destinations[output] : nullptr;
  }
};

using Batch = std::vector<std::unique_ptr<Job>>;

// A job with no plan, tensors or `done`, for another part of the same request.
std::unique_ptr<Job> JobLike(const Job& job);

// A hash of all that Compatible compares.
size_t KindOf(const Job& job);

// Whether the jobs have like graphs and the same common inputs, so that they can share a batch.
bool Compatible(const Job& a, const Job& b);

// OK, or why nobody waits for the job any more.
absl::Status CheckWanted(const Job& job, Clock::time_point now);

// Destroys the job and calls its `done`, unless that has been taken from it.
void Complete(std::unique_ptr<Job> job, absl::StatusOr<JobResult> result);

}  // namespace opserve
