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

}  // namespace

void ChainStages(Job& job, Engines& engines, StageHook prepare) {
  job.done = [&engines, prepare = std::move(prepare),
              shared = std::shared_ptr<const Job>(JobLike(job)),
              done = std::move(job.done)](absl::StatusOr<JobResult> before) mutable {
    if (!before.ok()) return done(std::move(before));
    std::unique_ptr<Job> next = JobLike(*shared);
    if (const absl::Status error = FillNextStage(*before, engines, prepare, *next); !error.ok()) {
      next.reset();
      return done(error);
    }
    before->outputs.clear();
    next->done = [done = std::move(done),
                  earlier = *std::move(before)](absl::StatusOr<JobResult> result) {
      if (result.ok()) result->Follow(earlier);
      done(std::move(result));
    };
    if (next->plan->next) ChainStages(*next, engines, prepare);
    Engine& engine = *next->engine;
    engine.Submit(std::move(next));
  };
}

}  // namespace opserve
