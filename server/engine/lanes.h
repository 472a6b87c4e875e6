// A device's queues, what runs on them, and for how long each has made no progress.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "kernels/runtime/queue.h"
#include "server/engine/job.h"

namespace opserve {

struct Lane {
  std::unique_ptr<Queue> queue;
  std::unique_ptr<Queue> own_cores;  // Null unless each lane has a part of a CPU. See sharing.h.
  // For a lone remote job, since the device's clock would add a fifth to its whole call.
  std::unique_ptr<Queue> untimed;
  std::deque<Batch> running;     // Each has paused the one before. An empty one is a probe.
  Clock::duration stalled = {};  // Since its last slice ended.
};

// Not thread-safe.
class Lanes {
 public:
  absl::Status Open(Device& device, int count, bool shares_cores);

  bool any_free() const { return !free_.empty(); }
  int64_t free_count() const { return std::ssize(free_); }
  bool all_free() const { return free_.size() == all_.size(); }

  // Whether a lane has been taken for anything but a batch that runs side by side with others.
  bool any_exclusive() const;

  // One must be free.
  Lane& Take();

  // Takes the newest batch off `lane`, which is free again unless that batch had paused another.
  Batch EndBatch(Lane& lane);

  struct Stalls {
    bool hung = false;
    // Stand-ins for the jobs that hang. The device may still use the memory of those, so only their
    // callers can be let go.
    Batch abandoned;
  };

  // Notes that `interval` has passed. A lane hangs once it has stalled for longer than `patience`.
  // Adding up intervals, and not reading the clock, forgives a process that was itself stopped.
  Stalls Age(Clock::duration interval, Clock::duration patience);

  // For how long no batch has ended, as Age counts time.
  Clock::duration quiet() const { return quiet_; }

 private:
  std::deque<Lane> all_;
  std::vector<Lane*> free_;
  Clock::duration quiet_ = {};
};

}  // namespace opserve
