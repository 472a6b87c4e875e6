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
#include "server/metrics/statistics.h"
#include "server/metrics/tracer.h"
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

double SecondsOf(const Monitor::Request& request) {
  return std::chrono::duration<double>(Clock::now() - request.start).count();
}

void LogRequest(LogLevel level, const Monitor::Request& request, const absl::Status& status,
                std::vector<LogField> fields) {
  const std::string code = absl::StatusCodeToString(status.code());
  const Caller& caller = request.caller;
  if (request.model) {
    fields.insert(fields.begin(),
                  {{"model", request.model->name()}, {"version", request.model->version()}});
  }
  fields.insert(fields.begin(), {{"operator", NameOf(request.label)},
                                 {"status", code},
                                 {"caller", caller.id},
                                 {"request_id", caller.request_id},
                                 {"traceparent", caller.traceparent},
                                 {"id", caller.message_id},
                                 {"error", status.message()}});
  LogLine(level, status.ok() ? "request done" : "request failed", fields);
}

void Trace(Tracer& tracer, const Monitor::Request& request, const absl::Status& status,
           const JobResult* result) {
  std::optional<TraceParent> parent = tracer.Sample(request.caller.traceparent);
  if (!parent) return;
  TracedRequest traced{*std::move(parent),
                       std::string(NameOf(request.label)),
                       std::chrono::system_clock::now(),
                       SecondsOf(request),
                       status,
                       {{"opserve.request_id", request.caller.request_id},
                        {"opserve.id", request.caller.message_id}}};
  if (request.model) {
    absl::StrAppend(&traced.name, " ", request.model->name());
    traced.attributes.emplace_back("opserve.model", request.model->name());
    traced.attributes.emplace_back("opserve.model_version", request.model->version());
  }
  if (result != nullptr) {
    traced.batch_size = result->batch_size;
    traced.phase_seconds = {request.prepare_seconds + result->decode_seconds, result->queue_seconds,
                            result->transfer_seconds, result->compute_seconds};
  }
  tracer.Add(std::move(traced));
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
                                   const std::vector<double>& buckets = {kSecondsBuckets.begin(),
                                                                         kSecondsBuckets.end()}) {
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
  std::optional<Tracer> tracer;
};

Monitor::Monitor(const TraceOptions& tracing) : impl_(std::make_unique<Impl>()) {
  if (!tracing.address.empty()) impl_->tracer.emplace(tracing);
}

Monitor::~Monitor() = default;

Label Monitor::LabelOf(const wire::WireRequest& request) {
  if (!request.model.empty()) return Label::kModel;
  const std::vector<Step>& steps = request.pipeline.steps;
  return steps.size() == 1 && !steps.front().call ? LabelOfOperator(steps.front().operation.index())
                                                  : Label::kPipeline;
}

Label Monitor::LabelOfMethod(absl::string_view path) {
  for (size_t i = 0; i < Operators().size(); ++i) {
    if (path == wire::MethodOf(Operators()[i])) return LabelOfOperator(i);
  }
  return path == wire::kStore ? Label::kStore : Label::kNone;
}

void Monitor::Record(Label label, const Caller& caller, absl::Status& status) {
  Record({label, caller}, status);
}

void Monitor::Record(const Request& request, absl::Status& status) {
  if (status.GetPayload(kRecordedKey)) return;
  status.SetPayload(kRecordedKey, absl::Cord());
  impl_->Requests(request.label, status.code()).Increment();
  if (status.ok()) return LogRequest(LogLevel::kDebug, request, status, {});
  if (request.model) request.model->Record(request.start, status);
  if (impl_->tracer) Trace(*impl_->tracer, request, status, nullptr);

  const LogLevel level = LevelOf(status);
  if (!IsLogged(level)) return;
  LogThrottle& throttle = level == LogLevel::kError ? impl_->faults : impl_->refusals;
  const std::optional<int64_t> dropped = IsLogged(LogLevel::kDebug) ? 0 : throttle.Pass();
  if (!dropped) return;
  std::vector<LogField> fields;
  if (*dropped > 0) fields.push_back({"dropped_lines", *dropped});
  LogRequest(level, request, status, std::move(fields));
}

void Monitor::Record(const Request& request, absl::StatusOr<JobResult>& result) {
  if (!result.ok()) {
    absl::Status error = result.status();
    Record(request, error);
    result = std::move(error);
    return;
  }
  const double seconds = SecondsOf(request);
  if (request.model) request.model->Record(request.start, result);
  if (impl_->tracer) Trace(*impl_->tracer, request, absl::OkStatus(), &*result);
  impl_->Requests(request.label, absl::StatusCode::kOk).Increment();
  impl_->request_seconds.Observe(seconds);
  impl_->queue_seconds.Observe(result->queue_seconds);
  impl_->transfer_seconds.Observe(result->transfer_seconds);
  impl_->compute_seconds.Observe(result->compute_seconds);
  impl_->batch_size.Observe(static_cast<double>(result->batch_size));
  if (!IsLogged(LogLevel::kDebug)) return;
  LogRequest(LogLevel::kDebug, request, absl::OkStatus(),
             {{"seconds", seconds},
              {"queue_seconds", result->queue_seconds},
              {"transfer_seconds", result->transfer_seconds},
              {"compute_seconds", result->compute_seconds},
              {"batch_size", result->batch_size}});
}

std::vector<prometheus::MetricFamily> Monitor::Collect() const { return impl_->registry.Collect(); }

}  // namespace opserve
