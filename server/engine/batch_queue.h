// The policy that forms batches. It has no threads and reads no clock.
#pragma once

#include <deque>
#include <memory>

#include "absl/container/flat_hash_map.h"
#include "server/engine/job.h"

namespace opserve {

// Not thread-safe. A batch is led by a job of the highest priority. Among those, callers take
// turns, each with its oldest job. Every fourth batch ignores priorities, so no job starves.
class BatchQueue {
 public:
  struct Taken {
    Batch batch;     // Jobs of one kind, oldest first.
    Batch unwanted;  // Jobs that expired or were cancelled while they waited.
  };

  // A job waits up to `delay` for others of its kind, unless its batch is full.
  explicit BatchQueue(Clock::duration delay) : delay_(delay) {}

  void Push(std::unique_ptr<Job> job);

  // The next batch that is due and costs no more than `most`, if any. With `beside`, it is one
  // that can run side by side with others. A `paused` batch gives way to its own kind only for a
  // higher priority, since those jobs would otherwise run in small, slow batches.
  Taken Take(Clock::time_point now, const Cost& most = Cost::Unlimited(), bool beside = false,
             const Job* paused = nullptr);

  Batch TakeAll();

  // When the oldest job has waited long enough. There must be one.
  Clock::time_point NextDue() const { return jobs_.front()->submitted + delay_; }

  void StopDelaying() { delay_ = {}; }
  bool delays() const { return delay_ > Clock::duration::zero(); }
  bool empty() const { return jobs_.empty(); }
  int64_t size() const { return std::ssize(jobs_); }

 private:
  struct WaitingCaller {
    int64_t jobs = 0;
    int64_t turn = 0;  // The lowest is next.
  };

  const Job* Leader(Clock::time_point now, const Cost& most, bool beside, const Job* paused) const;
  // The places in jobs_ of `leader` and those that join it, `count` at most.
  std::vector<size_t> Members(const Job& leader, int64_t count) const;
  // Leaves a null in `place`.
  std::unique_ptr<Job> Remove(std::unique_ptr<Job>& place);

  Clock::duration delay_;
  std::deque<std::unique_ptr<Job>> jobs_;  // Oldest first.
  absl::flat_hash_map<size_t, WaitingCaller> callers_;
  int64_t turns_ = 0;
  int64_t batches_ = 0;
};

}  // namespace opserve
