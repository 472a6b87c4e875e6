#include "server/engine/batch_queue.h"

#include <algorithm>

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
  if (!delays() || now >= jobs_.front()->submitted + delay_) return jobs_.front().get();
  absl::flat_hash_map<size_t, int64_t> waiting;
  for (const std::unique_ptr<Job>& job : jobs_) {
    if (++waiting[job->kind] == job->capacity || job->urgent) return job.get();
  }
  return nullptr;
}

Clock::time_point BatchQueue::NextDue() const {
  Clock::time_point due = Clock::time_point::max();
  if (!jobs_.empty()) due = jobs_.front()->submitted + delay_;
  for (const std::unique_ptr<Job>& job : jobs_) due = std::min(due, job->deadline);
  return due;
}

}  // namespace opserve
