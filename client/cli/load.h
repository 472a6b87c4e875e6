// A bounded, closed-loop load generator: each caller sends a request when it gets an answer.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <span>

#include "opserve/client.h"

namespace opserve::cli {

struct LoadOptions {
  int callers = 1;  // A thread each.
  // 0: each caller makes blocking calls. Otherwise it keeps this many in flight on its own stream.
  int in_flight = 0;
  // Pass inputs and results in shared memory. Weights stay as the request has them.
  bool shared_memory = false;
  // Wait out a full queue or a lost server, within the request's latency.
  bool retry = false;
  // Of the same load, without pauses and unmeasured. Even with none, one call is made first.
  std::chrono::nanoseconds warm_up = std::chrono::seconds(1);
  // No request starts after `duration`, or beyond `count` of them.
  std::chrono::nanoseconds duration = std::chrono::seconds(5);
  std::optional<int64_t> count = {};
  const std::atomic<bool>* interrupted = nullptr;  // Nor once this is true.
  // Before each request, a caller pauses for a random time in this range. Needs in_flight <= 1.
  std::chrono::nanoseconds min_idle = {};
  std::chrono::nanoseconds max_idle = {};
};

// Times are in seconds, and cover the requests that succeeded.
struct LoadReport {
  int64_t requests = 0;  // That succeeded.
  int64_t failures = 0;  // Without `retry`, refusals count.
  absl::Status first_failure;
  double seconds = 0;  // From the start until the last answer.
  double p50 = 0;
  double p99 = 0;
  double max = 0;
  // The means of what the server reported.
  double batch_size = 0;
  double queue_seconds = 0;
  double transfer_seconds = 0;
  double compute_seconds = 0;

  double requests_per_second() const { return requests > 0 ? requests / seconds : 0; }
};

// Sends `request` again and again, with the callers spread evenly over `connections`. Fails if a
// first call on any connection does. A caller that loses its server stops.
absl::StatusOr<LoadReport> GenerateLoad(std::span<const Client> connections, const Request& request,
                                        const LoadOptions& options);

}  // namespace opserve::cli
