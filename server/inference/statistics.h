// What the requests for one model have done since the start.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>

#include "server/engine/job.h"

namespace opserve::oip {

// Thread-safe.
class Statistics {
 public:
  // Times are sums over the requests.
  struct Totals {
    uint64_t successes = 0;
    uint64_t failures = 0;
    double batches = 0;  // Each request adds its share of its batch.
    double success_seconds = 0;
    double failure_seconds = 0;
    double queue_seconds = 0;
    double transfer_seconds = 0;
    double compute_seconds = 0;
    std::chrono::system_clock::time_point latest;
  };

  void Record(Clock::time_point arrived, const absl::StatusOr<JobResult>& result);
  Totals totals() const;

 private:
  mutable std::mutex mutex_;  // Guards totals_.
  Totals totals_;
};

}  // namespace opserve::oip
