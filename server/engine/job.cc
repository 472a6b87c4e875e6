#include "server/engine/job.h"

#include <string_view>

#include "absl/hash/hash.h"

namespace opserve {
namespace {

// What makes two common inputs the same: a place, or else their bytes. Borrowed bytes count only
// by their place, since they may change after any comparison.
std::pair<const void*, std::string_view> IdentityOf(const JobInput& input) {
  if (input.resident) return {input.resident.get(), {}};
  if (input.borrowed) return {input.bytes.host, {}};
  return {nullptr,
          {reinterpret_cast<const char*>(input.bytes.host), input.bytes.host_view().size()}};
}

bool IsCommon(const Job& job, size_t input) {
  return job.plan->graph.values[input].kind != ValueKind::kPerJob;
}

absl::Status CheckMemory(const Job& job) {
  absl::Status whole;
  for (const JobInput& input : job.inputs) {
    if (input.borrowed) whole.Update(input.borrowed());
  }
  for (const MemoryCheck& check : job.destination_checks) whole.Update(check());
  return whole;
}

}  // namespace

void JobResult::Follow(const JobResult& earlier) {
  decode_seconds += earlier.decode_seconds;
  queue_seconds += earlier.queue_seconds;
  transfer_seconds += earlier.transfer_seconds;
  compute_seconds += earlier.compute_seconds;
  steps.insert(steps.begin(), earlier.steps.begin(), earlier.steps.end());
}

std::unique_ptr<Job> JobLike(const Job& job) {
  auto like = std::make_unique<Job>();
  like->caller = job.caller;
  like->priority = job.priority;
  like->warm_up = job.warm_up;
  like->profile = job.profile;
  like->deadline = job.deadline;
  like->cancelled = job.cancelled;
  return like;
}

size_t KindOf(const Job& job) {
  size_t kind = job.plan->structure_hash + (job.profile ? 1 : 0);
  for (size_t i = 0; i < job.inputs.size(); ++i) {
    if (IsCommon(job, i)) kind = absl::HashOf(kind, IdentityOf(job.input(i)));
  }
  return kind;
}

bool Compatible(const Job& a, const Job& b) {
  if (a.profile || b.profile) return false;
  if (a.plan != b.plan && a.plan->structure != b.plan->structure) return false;
  for (size_t i = 0; i < a.inputs.size(); ++i) {
    if (IsCommon(a, i) && IdentityOf(a.input(i)) != IdentityOf(b.input(i))) {
      return false;
    }
  }
  return true;
}

absl::Status CheckWanted(const Job& job, Clock::time_point now) {
  if (now >= job.deadline) {
    return absl::DeadlineExceededError("the deadline passed before the result was ready");
  }
  if (job.cancelled && *job.cancelled) return absl::CancelledError("the request was cancelled");
  return absl::OkStatus();
}

void Complete(std::unique_ptr<Job> job, absl::StatusOr<JobResult> result) {
  const auto done = std::move(job->done);
  if (const absl::Status whole = CheckMemory(*job); result.ok() && !whole.ok()) result = whole;
  job.reset();
  if (done) done(std::move(result));
}

}  // namespace opserve
