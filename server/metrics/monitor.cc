#include "server/metrics/monitor.h"

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <array>
#include <atomic>

#include "absl/strings/cord.h"
#include "opserve/errors.h"
#include "server/engine/job.h"
#include "server/log.h"
#include "wire/methods.h"
#include "wire/operations.h"
#include "wire/requests.h"

namespace opserve {
namespace {

using Label = Monitor::Label;

constexpr absl::string_view kRecordedKey = "opserve/recorded";
constexpr size_t kFirstOperator = static_cast<size_t>(Label::kFirstOperator);
constexpr size_t kLabels = kFirstOperator + std::variant_size_v<Operation>;
constexpr size_t kCodes = static_cast<size_t>(absl::StatusCode::kUnauthenticated) + 1;

Label LabelOfOperator(size_t index) { return static_cast<Label>(kFirstOperator + index); }

absl::string_view NameOf(Label label) {
  constexpr std::array<absl::string_view, kFirstOperator> kNames{"none", "pipeline", "model",
                                                                 "store"};
  const auto index = static_cast<size_t>(label);
  return index < kFirstOperator ? kNames[index] : Operators()[index - kFirstOperator].name;
}

// The server's faults need attention. Its refusals are the callers' business.
LogLevel LevelOf(const absl::Status& error) {
  const Reason reason = ReasonOf(error);
  const bool fault = reason == Reason::kDeviceFailed || reason == Reason::kOutOfMemory ||
                     reason == Reason::kInternal;
  return fault ? LogLevel::kError : LogLevel::kInfo;
}

void LogRequest(LogLevel level, Label label, const Caller& caller, const absl::Status& status,
                std::vector<LogField> fields) {
  const std::string code = absl::StatusCodeToString(status.code());
  fields.insert(fields.begin(), {{"operator", NameOf(label)},
                                 {"status", code},
                                 {"caller", caller.id},
                                 {"request_id", caller.request_id},
                                 {"traceparent", caller.traceparent},
                                 {"id", caller.message_id},
                                 {"error", status.message()}});
  LogLine(level, status.ok() ? "request done" : "request failed", fields);
}

}  // namespace

struct Monitor::Impl {
  Impl() {
    // A series that starts at zero has a rate from its first request on.
    for (size_t label = 1; label < kLabels; ++label) {
      Requests(static_cast<Label>(label), absl::StatusCode::kOk);
    }
  }

  prometheus::Histogram& Histogram(const char* name, const char* help,
                                   const std::vector<double>& buckets = {
                                       1e-5,   2.5e-5, 5e-5, 1e-4,  2.5e-4, 5e-4, 1e-3,
                                       2.5e-3, 5e-3,   0.01, 0.025, 0.05,   0.1,  0.25,
                                       0.5,    1,      2.5,  5,     10,     30}) {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(registry).Add({}, buckets);
  }

  // Finding a series by its labels takes a lock and allocates, so each is found once.
  prometheus::Counter& Requests(Label label, absl::StatusCode code) {
    std::atomic<prometheus::Counter*>& known =
        series.at(static_cast<size_t>(label)).at(static_cast<size_t>(code));
    if (known == nullptr) {
      known = &requests.Add(
          {{"operator", std::string(NameOf(label))}, {"status", absl::StatusCodeToString(code)}});
    }
    return *known;
  }

  prometheus::Registry registry;
  prometheus::Family<prometheus::Counter>& requests = prometheus::BuildCounter()
                                                          .Name("opserve_requests_total")
                                                          .Help("Requests that have ended.")
                                                          .Register(registry);
  std::array<std::array<std::atomic<prometheus::Counter*>, kCodes>, kLabels> series{};
  prometheus::Histogram& request_seconds =
      Histogram("opserve_request_seconds", "From a decoded request to its result.");
  prometheus::Histogram& queue_seconds =
      Histogram("opserve_queue_seconds", "A request's wait for its programs and for the device.");
  prometheus::Histogram& transfer_seconds =
      Histogram("opserve_transfer_seconds", "Moving a request's batch to and from the device.");
  prometheus::Histogram& compute_seconds =
      Histogram("opserve_compute_seconds", "Running the kernels of a request's batch.");
  prometheus::Histogram& batch_size =
      Histogram("opserve_batch_size", "The size of the batch in which a request ran.",
                {1, 2, 4, 8, 16, 32, 64, 128, 256});
  LogThrottle refusals;
  LogThrottle faults;  // Apart, so that a flood of refusals hides none.
};

Monitor::Monitor() : impl_(std::make_unique<Impl>()) {}
Monitor::~Monitor() = default;

Label Monitor::LabelOf(const wire::WireRequest& request) {
  if (!request.model.empty()) return Label::kModel;
  const std::vector<Step>& steps = request.pipeline.steps;
  return steps.size() == 1 ? LabelOfOperator(steps.front().operation.index()) : Label::kPipeline;
}

Label Monitor::LabelOfMethod(absl::string_view path) {
  for (size_t i = 0; i < Operators().size(); ++i) {
    if (path == wire::MethodOf(Operators()[i])) return LabelOfOperator(i);
  }
  return path == wire::kStore ? Label::kStore : Label::kNone;
}

void Monitor::Record(Label label, const Caller& caller, absl::Status& status) {
  if (status.GetPayload(kRecordedKey)) return;
  status.SetPayload(kRecordedKey, absl::Cord());
  impl_->Requests(label, status.code()).Increment();
  if (status.ok()) return LogRequest(LogLevel::kDebug, label, caller, status, {});

  const LogLevel level = LevelOf(status);
  if (!IsLogged(level)) return;
  LogThrottle& throttle = level == LogLevel::kError ? impl_->faults : impl_->refusals;
  const std::optional<int64_t> dropped = IsLogged(LogLevel::kDebug) ? 0 : throttle.Pass();
  if (!dropped) return;
  std::vector<LogField> fields;
  if (*dropped > 0) fields.push_back({"dropped_lines", *dropped});
  LogRequest(level, label, caller, status, std::move(fields));
}

void Monitor::Record(const Request& request, absl::StatusOr<JobResult>& result) {
  if (!result.ok()) {
    absl::Status error = result.status();
    Record(request.label, request.caller, error);
    result = std::move(error);
    return;
  }
  const double seconds = std::chrono::duration<double>(Clock::now() - request.start).count();
  impl_->Requests(request.label, absl::StatusCode::kOk).Increment();
  impl_->request_seconds.Observe(seconds);
  impl_->queue_seconds.Observe(result->queue_seconds);
  impl_->transfer_seconds.Observe(result->transfer_seconds);
  impl_->compute_seconds.Observe(result->compute_seconds);
  impl_->batch_size.Observe(static_cast<double>(result->batch_size));
  if (!IsLogged(LogLevel::kDebug)) return;
  LogRequest(LogLevel::kDebug, request.label, request.caller, absl::OkStatus(),
             {{"seconds", seconds},
              {"queue_seconds", result->queue_seconds},
              {"transfer_seconds", result->transfer_seconds},
              {"compute_seconds", result->compute_seconds},
              {"batch_size", result->batch_size}});
}

std::vector<prometheus::MetricFamily> Monitor::Collect() const { return impl_->registry.Collect(); }

}  // namespace opserve
