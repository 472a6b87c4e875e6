// Counts, logs and traces how each request ended.
#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "server/caller.h"

namespace prometheus {
struct MetricFamily;
}

namespace opserve {

struct JobResult;
class Statistics;
struct TraceOptions;
namespace wire {
struct WireRequest;
}

// Thread-safe.
class Monitor {
 public:
  // A value of the `operator` label. It is one of a fixed few, so no caller's text becomes a label.
  enum class Label { kNone, kPipeline, kModel, kStore, kFirstOperator };

  static Label LabelOf(const wire::WireRequest& request);
  static Label LabelOfMethod(absl::string_view path);

  // A request that has been decoded.
  struct Request {
    Label label = Label::kNone;
    Caller caller = {};
    std::shared_ptr<Statistics> model = {};  // Null unless it calls a loaded model.
    std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
    double prepare_seconds = 0;
  };

  explicit Monitor(const TraceOptions& tracing);
  ~Monitor();

  // The innermost layer that sees an error knows most of its request. So this marks `status`, and
  // passes over an error that has the mark.
  void Record(Label label, const Caller& caller, absl::Status& status);
  void Record(const Request& request, absl::Status& status);
  void Record(const Request& request, absl::StatusOr<JobResult>& result);

  std::vector<prometheus::MetricFamily> Collect() const;

 private:
  struct Impl;
  const std::unique_ptr<Impl> impl_;
};

}  // namespace opserve
