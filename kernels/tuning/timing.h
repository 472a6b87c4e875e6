// How long work takes on a device.
#pragma once

#include <functional>

#include "kernels/runtime/queue.h"

namespace opserve {

// Times work by the device's own clock. On a GPU each round waits behind a long transfer while it
// is queued, so the host's cost of a launch does not count, as in the replay of a CUDA graph.
class Stopwatch {
 public:
  static absl::StatusOr<Stopwatch> Open(Device& device);

  Queue& queue() const { return *queue_; }

  // The median seconds of the launches of one call of `enqueue`, over rounds of calls that run back
  // to back, in about `budget_seconds`. It gets the number of the call, to rotate its buffers by.
  absl::StatusOr<double> MedianSeconds(double budget_seconds,
                                       const std::function<absl::Status(int64_t)>& enqueue) const;

 private:
  Buffer from_;  // Of the transfer. Both are empty on a CPU.
  Buffer to_;
  std::unique_ptr<Queue> queue_;
};

}  // namespace opserve
