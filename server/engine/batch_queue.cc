#include "server/engine/batch_queue.h"

#include "absl/container/flat_hash_map.h"

namespace opserve {

void BatchQueue::Push(std::unique_ptr<Job> job) { jobs_.push_back(std::move(job)); }

BatchQueue::Taken BatchQueue::Take(Clock::time_point now) {
  Taken taken;
  for (std::unique_ptr<Job>& job : jobs_) {
    if (!CheckWanted(*job, now).ok()) taken.unwanted.push_back(std::move(job));
  }
  if (!taken.unwanted.empty()) std::erase(jobs_, nullptr);

  const Job* const first = FirstDue(now);
  if (first == nullptr) return taken;
  for (std::unique_ptr<Job>& job : jobs_) {
    if (job->kind == first->kind) taken.batch.push_back(std::move(job));
    if (std::ssize(taken.batch) == first->capacity) break;
  }
  std::erase(jobs_, nullptr);
  return taken;
}

const Job* BatchQueue::FirstDue(Clock::time_point now) const {
  if (jobs_.empty()) return nullptr;
  if (!delays() || now >= NextDue()) return jobs_.front().get();
  absl::flat_hash_map<size_t, int64_t> waiting;
  for (const std::unique_ptr<Job>& job : jobs_) {
    if (++waiting[job->kind] == job->capacity || job->urgent) return job.get();
  }
  return nullptr;
}

}  // namespace opserve
