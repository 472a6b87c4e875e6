#include "server/metrics/statistics.h"

#include <algorithm>

namespace opserve {

void Statistics::Record(Clock::time_point arrived, const absl::StatusOr<JobResult>& result) {
  const double seconds = std::chrono::duration<double>(Clock::now() - arrived).count();
  const std::lock_guard lock(mutex_);
  totals_.latest = std::chrono::system_clock::now();
  if (!result.ok()) {
    ++totals_.failures[result.status().code()];
    totals_.failure_seconds += seconds;
    return;
  }
  ++totals_.successes;
  totals_.batches += 1.0 / static_cast<double>(result->batch_size);
  totals_.success_seconds += seconds;
  ++totals_.buckets[std::ranges::lower_bound(kSecondsBuckets, seconds) - kSecondsBuckets.begin()];
  totals_.decode_seconds += result->decode_seconds;
  totals_.queue_seconds += result->queue_seconds;
  totals_.transfer_seconds += result->transfer_seconds;
  totals_.compute_seconds += result->compute_seconds;
}

Statistics::Totals Statistics::totals() const {
  const std::lock_guard lock(mutex_);
  return totals_;
}

}  // namespace opserve
