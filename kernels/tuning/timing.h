// How long work takes on a device.
#pragma once

#include <functional>

#include "kernels/runtime/queue.h"

namespace opserve {

// The median seconds of one call of `enqueue`, over rounds of calls that are queued back to back,
// in about `budget_seconds`. It gets the number of the call, to rotate its buffers by.
absl::StatusOr<double> MedianSeconds(Queue& queue, double budget_seconds,
                                     const std::function<absl::Status(int64_t)>& enqueue);

}  // namespace opserve
