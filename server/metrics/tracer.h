// Sends spans to an OpenTelemetry collector, over gRPC.
#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "server/metrics/spans.h"

namespace grpc {
class Channel;
}

namespace opserve {

struct TraceOptions {
  std::string address;  // Empty: none.
  double share = 1;     // Of the requests that have no traceparent.
};

// Thread-safe. No request waits for the collector: spans that it does not take are dropped.
class Tracer {
 public:
  explicit Tracer(const TraceOptions& options);

  // Nothing if the request is not to be traced.
  std::optional<TraceParent> Sample(absl::string_view traceparent);
  void Add(TracedRequest request);

 private:
  void Work(const std::stop_token& stop);
  absl::Status Export(const std::vector<TracedRequest>& requests) const;

  const TraceOptions options_;
  const std::shared_ptr<grpc::Channel> channel_;
  std::atomic<int64_t> without_parent_ = 0;
  std::mutex mutex_;  // Guards waiting_.
  std::condition_variable_any filled_;
  std::vector<TracedRequest> waiting_;
  std::jthread thread_;  // It sends what is left before it ends.
};

}  // namespace opserve
