// What the requests for one version of a model, or for one operator, have done.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "server/engine/job.h"

namespace opserve {

// The upper bounds of the buckets of every histogram of times.
inline constexpr std::array kSecondsBuckets{1e-5,   2.5e-5, 5e-5, 1e-4,  2.5e-4, 5e-4, 1e-3,
                                            2.5e-3, 5e-3,   0.01, 0.025, 0.05,   0.1,  0.25,
                                            0.5,    1.0,    2.5,  5.0,   10.0,   30.0};

// Thread-safe.
class Statistics {
 public:
  // Times are sums over the requests.
  struct Totals {
    uint64_t successes = 0;
    std::map<absl::StatusCode, uint64_t> failures = {};
    double batches = 0;  // Each request adds its share of its batch.
    double success_seconds = 0;
    double failure_seconds = 0;
    double decode_seconds = 0;
    double queue_seconds = 0;
    double transfer_seconds = 0;
    double compute_seconds = 0;
    // The successes that fell into each bucket, and beyond the last.
    std::array<uint64_t, kSecondsBuckets.size() + 1> buckets = {};
    std::chrono::system_clock::time_point latest;
  };

  Statistics(std::string name, std::string version)
      : name_(std::move(name)), version_(std::move(version)) {}

  const std::string& name() const { return name_; }
  const std::string& version() const { return version_; }

  void Record(Clock::time_point arrived, const absl::StatusOr<JobResult>& result);
  Totals totals() const;

 private:
  const std::string name_;
  const std::string version_;
  mutable std::mutex mutex_;  // Guards totals_.
  Totals totals_;
};

}  // namespace opserve
