#include "server/engine/job.h"

#include <string_view>

#include "absl/hash/hash.h"

namespace opserve {
namespace {

// What makes two shared inputs the same: a place, or else their bytes. Borrowed bytes count only
// by their place, since they may change after any comparison.
std::pair<const void*, std::string_view> IdentityOf(const JobInput& input) {
  if (input.resident) return {input.resident.get(), {}};
  if (input.borrowed) return {input.bytes.host, {}};
  return {nullptr,
          {reinterpret_cast<const char*>(input.bytes.host), input.bytes.host_view().size()}};
}

}  // namespace

size_t KindOf(const Job& job) {
  size_t kind = absl::HashOf(job.graph.get());
  for (size_t i = 0; i < job.inputs.size(); ++i) {
    if (job.graph->values[i].shared) kind = absl::HashOf(kind, IdentityOf(job.inputs[i]));
  }
  return kind;
}

bool Compatible(const Job& a, const Job& b) {
  if (a.graph != b.graph) return false;
  for (size_t i = 0; i < a.inputs.size(); ++i) {
    if (a.graph->values[i].shared && IdentityOf(a.inputs[i]) != IdentityOf(b.inputs[i])) {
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
  job.reset();
  if (done) done(std::move(result));
}

}  // namespace opserve
