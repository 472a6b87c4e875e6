#include "server/engine/stages.h"

#include <algorithm>

#include "core/status_macros.h"

namespace opserve {
namespace {

// `job` has all that the stages of a call share.
absl::Status FillNextStage(const JobResult& before, Engines& engines, const StageHook& prepare,
                           Job& job) {
  ASSIGN_OR_RETURN(job.plan, before.plan->next(before.outputs[0]));
  ASSIGN_OR_RETURN(job.engine, engines.Choose(job.plan->size.arithmetic));
  RETURN_IF_ERROR(prepare(job));
  for (const Bytes& carried : std::span(before.outputs).subspan(1)) {
    ASSIGN_OR_RETURN(const Buffer bytes, job.engine->device().AllocateHost(std::ssize(carried)));
    std::ranges::copy(carried.view(), bytes.host);
    job.inputs.push_back({bytes});
  }
  return absl::OkStatus();
}

Job SharedPartOf(const Job& job) {
  Job shared;
  shared.caller = job.caller;
  shared.priority = job.priority;
  shared.warm_up = job.warm_up;
  shared.profile = job.profile;
  shared.deadline = job.deadline;
  shared.cancelled = job.cancelled;
  return shared;
}

}  // namespace

void ChainStages(Job& job, Engines& engines, StageHook prepare) {
  job.done = [&engines, prepare = std::move(prepare), shared = SharedPartOf(job),
              done = std::move(job.done)](absl::StatusOr<JobResult> before) mutable {
    if (!before.ok()) return done(std::move(before));
    auto next = std::make_unique<Job>(shared);
    if (const absl::Status error = FillNextStage(*before, engines, prepare, *next); !error.ok()) {
      next.reset();
      return done(error);
    }
    next->done = [done = std::move(done), steps = std::move(before->steps),
                  queue = before->queue_seconds, transfer = before->transfer_seconds,
                  compute = before->compute_seconds](absl::StatusOr<JobResult> result) {
      if (result.ok()) {
        result->queue_seconds += queue;
        result->transfer_seconds += transfer;
        result->compute_seconds += compute;
        result->steps.insert(result->steps.begin(), steps.begin(), steps.end());
      }
      done(std::move(result));
    };
    if (next->plan->next) ChainStages(*next, engines, prepare);
    Engine& engine = *next->engine;
    engine.Submit(std::move(next));
  };
}

}  // namespace opserve
