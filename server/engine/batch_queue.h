// The policy that forms batches. It has no threads and reads no clock.
#pragma once

#include <deque>
#include <memory>

#include "server/engine/job.h"

namespace opserve {

// Not thread-safe. The oldest job always goes first, so no kind of job starves.
class BatchQueue {
 public:
  struct Taken {
    Batch batch;     // Jobs of one kind, oldest first.
    Batch unwanted;  // Jobs that expired or were cancelled while they waited.
  };

  // A job waits up to `delay` for others of its kind, unless its batch is full.
  explicit BatchQueue(Clock::duration delay) : delay_(delay) {}

  void Push(std::unique_ptr<Job> job);

  // The next batch that is due, if any.
  Taken Take(Clock::time_point now);

  // When the oldest job has waited long enough. There must be one.
  Clock::time_point NextDue() const { return jobs_.front()->submitted + delay_; }

  void StopDelaying() { delay_ = {}; }
  bool delays() const { return delay_ > Clock::duration::zero(); }
  bool empty() const { return jobs_.empty(); }
  int64_t size() const { return std::ssize(jobs_); }

 private:
  const Job* FirstDue(Clock::time_point now) const;

  Clock::duration delay_;
  std::deque<std::unique_ptr<Job>> jobs_;  // Oldest first.
};

}  // namespace opserve
