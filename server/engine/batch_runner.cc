#include "server/engine/batch_runner.h"

#include <algorithm>

#include "opserve/errors.h"
#include "server/engine/run_batch.h"

namespace opserve {
namespace {

constexpr absl::string_view kPartlyWritten = "the output in shared memory may be partly written";

// Once the device has written to a job's shared memory, its input there may be gone.
bool MayRunAgain(const Job& job) {
  return !job.delivering || std::ranges::none_of(job.inputs, [](const JobInput& input) {
    return input.borrowed != nullptr;
  });
}

}  // namespace

BatchRunner::Results BatchRunner::Run(Queue& queue, Jobs jobs, const Hooks& hooks) {
  Results results;
  results.reserve(jobs.size());
  // Kinds are hashes, so a batch could hold a stranger. Comparing bytes here holds no lock.
  for (auto first = jobs.begin(); first != jobs.end();) {
    const auto last = std::find_if_not(first + 1, jobs.end(),
                                       [&](const auto& job) { return Compatible(**first, *job); });
    RunTogether(queue, {first, last}, hooks, results);
    first = last;
  }
  return results;
}

void BatchRunner::RunTogether(Queue& queue, Jobs jobs, const Hooks& hooks, Results& results) {
  const Clock::time_point started = Clock::now();
  const int64_t size = std::ssize(jobs);
  if (size == 1 && !jobs[0]->given_up.ok()) return results.push_back(jobs[0]->given_up);
  const auto pause = [&](Clock::duration slice) { return hooks.pause(jobs, slice); };
  // A result holds the buffer of its whole batch until it has been sent, but is charged only for
  // its own bytes. So slow readers must not get many of those.
  const int64_t bytes = size * jobs[0]->executable->schedule.memory.working_bytes;
  const bool separate = size > 1 && device_.counts().used_bytes + bytes > max_held_bytes_;
  const ExecutableCache::Result executable = executables_.GetForBatch(*jobs[0], size);
  absl::StatusOr<BatchResult> batch =
      executable.ok() ? RunBatch(device_, queue, **executable, jobs, {std::cref(pause), separate})
                      : executable.status();
  if (!batch.ok()) return Recover(batch.status(), queue, jobs, hooks, results);
  ++batches_;
  batched_jobs_ += size;
  launches_ += batch->report.launches;
  for (int64_t i = 0; i < size; ++i) {
    if (!jobs[i]->given_up.ok()) {
      results.emplace_back(jobs[i]->given_up);
      continue;
    }
    const std::chrono::duration<double> waited = started - jobs[i]->submitted;
    results.push_back(JobResult{jobs[i]->plan, std::move(batch->outputs[i]), size, waited.count(),
                                batch->report.transfer_seconds, batch->report.compute_seconds});
    if (!jobs[i]->profile) continue;
    results.back()->steps =
        profiler_.StepsOf(**executable, jobs[i]->plan->graph, batch->node_seconds);
  }
}

void BatchRunner::Recover(const absl::Status& error, Queue& queue, Jobs jobs, const Hooks& hooks,
                          Results& results) {
  const Reason reason = ReasonOf(error);
  // Some drivers allocate a buffer only at its first use, when the pool has no say.
  if (reason == Reason::kOutOfMemory) device_.FreeIdleBuffers();
  // OpenCL has the same errors for a launch that failed as for a device that has.
  if (reason == Reason::kDeviceFailed || reason == Reason::kInternal) hooks.probe();
  for (const std::unique_ptr<Job>& job : jobs) {
    if (!MayRunAgain(*job)) job->given_up.Update(WithContext(kPartlyWritten, Unlabelled(error)));
  }
  if (jobs.size() > 1 && reason == Reason::kOutOfMemory) {
    RunTogether(queue, jobs.first(jobs.size() / 2), hooks, results);
    RunTogether(queue, jobs.subspan(jobs.size() / 2), hooks, results);
    return;
  }
  for (const std::unique_ptr<Job>& job : jobs) {
    // An error names the steps as the first job does, which is no other caller's business.
    const absl::Status own = job->plan == jobs[0]->plan ? error : Unlabelled(error);
    results.emplace_back(job->given_up.ok() ? own : job->given_up);
  }
}

}  // namespace opserve
