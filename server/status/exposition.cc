#include "server/status/exposition.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <limits>

#include "server/access/access.h"
#include "server/service/service.h"

namespace opserve {
namespace {

using Families = std::vector<prometheus::MetricFamily>;

// A number that the server keeps anyway, so that its metric costs a request nothing.
struct CountInfo {
  const char* count;  // In Service::Counts.
  const char* name;
  const char* help;
};

constexpr auto kCounts = std::to_array<CountInfo>({
    {"batches", "opserve_batches_total", "Batches that have run."},
    {"batched_jobs", "opserve_batched_requests_total", "Requests in those batches."},
    {"launches", "opserve_launches_total", "Kernel launches."},
    {"programs_built", "opserve_kernel_builds_total", "Programs built from source."},
    {"programs_loaded", "opserve_kernel_loads_total", "Programs loaded from the disk cache."},
    {"programs_cached", "opserve_cached_programs", "Programs in memory."},
    {"plans_cached", "opserve_cached_plans", "Validated pipelines in memory."},
    {"queued_requests", "opserve_queued_requests", "Requests accepted and not yet answered."},
    {"queued_bytes", "opserve_queued_bytes", "Inputs and outputs of those requests."},
    {"waiting_jobs", "opserve_waiting_jobs", "Requests that wait for the device."},
    {"working_devices", "opserve_working_devices", "Devices that take work."},
    {"device_bytes", "opserve_device_bytes", "Buffers in use."},
    {"pooled_bytes", "opserve_pooled_bytes", "Idle buffers kept for reuse."},
    {"stored_tensors", "opserve_stored_tensors", "Stored tensors."},
    {"stored_bytes", "opserve_stored_bytes", "Size of the stored tensors."},
    {"regions", "opserve_regions", "Registered regions of shared memory."},
});

// A name that ends in _total is a counter's. The series of one name are added in a row.
template <class Number>
void Add(Families& families, const std::string& name, const char* help, Number value,
         std::vector<prometheus::ClientMetric::Label> labels = {}) {
  using Type = prometheus::MetricType;
  if (families.empty() || families.back().name != name) {
    families.push_back({name, help, name.ends_with("_total") ? Type::Counter : Type::Gauge, {}});
  }
  prometheus::ClientMetric& metric = families.back().metric.emplace_back();
  metric.label = std::move(labels);
  metric.counter.value = metric.gauge.value = static_cast<double>(value);
}

using Labels = std::vector<prometheus::ClientMetric::Label>;

prometheus::ClientMetric HistogramOf(const Statistics::Totals& totals, Labels labels) {
  prometheus::ClientMetric metric;
  metric.label = std::move(labels);
  metric.histogram.sample_sum = totals.success_seconds;
  for (size_t i = 0; i < totals.buckets.size(); ++i) {
    metric.histogram.sample_count += totals.buckets[i];
    metric.histogram.bucket.push_back(
        {metric.histogram.sample_count, i < kSecondsBuckets.size()
                                            ? kSecondsBuckets[i]
                                            : std::numeric_limits<double>::infinity()});
  }
  return metric;
}

// A version's series go when it does.
void AddModels(Families& families, const Repository& repository) {
  using Totals = Statistics::Totals;
  std::vector<std::pair<Labels, Totals>> models;
  for (const std::shared_ptr<const Model>& model : repository.Loaded()) {
    models.emplace_back(Labels{{"model", model->name}, {"version", model->version}},
                        model->statistics->totals());
  }
  const auto with = [](Labels labels, const char* name, std::string value) {
    labels.push_back({name, std::move(value)});
    return labels;
  };
  for (auto [labels, totals] : models) {
    totals.failures[absl::StatusCode::kOk] = totals.successes;
    for (const auto& [code, count] : totals.failures) {
      Add(families, "opserve_model_requests_total", "Calls of a model that have ended.", count,
          with(labels, "status", absl::StatusCodeToString(code)));
    }
  }
  for (const auto& [labels, totals] : models) {
    Add(families, "opserve_model_batches_total", "Batches of a model that have run.",
        totals.batches, labels);
  }
  for (const auto& [labels, totals] : models) {
    for (const auto& [phase, seconds] :
         {std::pair("decode", totals.decode_seconds), std::pair("queue", totals.queue_seconds),
          std::pair("transfer", totals.transfer_seconds),
          std::pair("compute", totals.compute_seconds)}) {
      Add(families, "opserve_model_phase_seconds_total",
          "The time of a model's calls, by what took it.", seconds, with(labels, "phase", phase));
    }
  }
  if (!models.empty()) {
    families.push_back({"opserve_model_request_seconds",
                        "From a model's call to its result.",
                        prometheus::MetricType::Histogram,
                        {}});
  }
  for (const auto& [labels, totals] : models)
    families.back().metric.push_back(HistogramOf(totals, labels));
  for (const ModelState& state : repository.States()) {
    Add(families, "opserve_model_broken", "1 while a model's latest files cannot be loaded.",
        !state.problem.ok(), {{"model", state.name}, {"version", state.version}});
  }
}

void AddService(Families& families, const Service& service) {
  const std::map<std::string, int64_t> counts = service.Counts();
  for (const CountInfo& info : kCounts) Add(families, info.name, info.help, counts.at(info.count));
  for (const LimitInfo& limit : LimitTable()) {
    Add(families, "opserve_limit", "The value of a limit's flag.", service.limits().*limit.field,
        {{"name", limit.name}});
  }
  Add(families, "opserve_build_info", "Always 1.", 1,
      {{"device", service.engines().Names()}, {"version", OPSERVE_VERSION}});
}

void AddProcess(Families& families) {
  timespec cpu{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
  Add(families, "process_cpu_seconds_total", "User and system time.",
      static_cast<double>(cpu.tv_sec) + 1e-9 * static_cast<double>(cpu.tv_nsec));
  int64_t mapped = 0;
  int64_t resident = 0;
  if (std::ifstream("/proc/self/statm") >> mapped >> resident) {
    Add(families, "process_resident_memory_bytes", "Resident memory.", resident * getpagesize());
  }
  std::error_code error;
  int64_t files = 0;
  for (std::filesystem::directory_iterator entry("/proc/self/fd", error), end; entry != end;
       entry.increment(error)) {
    ++files;
  }
  if (!error) Add(families, "process_open_fds", "Open file descriptors.", files);
}

}  // namespace

std::string MetricsText(const Service* service, const Access& access, bool ready) {
  Families families;
  if (service != nullptr) {
    families = service->monitor().Collect();
    AddService(families, *service);
    AddModels(families, service->models());
  }
  Add(families, "opserve_ready", "1 while the server takes requests.", ready);
  if (const auto expiry = access.certificate_expiry()) {
    Add(families, "opserve_tls_certificate_expiry_timestamp_seconds",
        "When the certificate in use expires.", std::chrono::system_clock::to_time_t(*expiry));
  }
  AddProcess(families);
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace opserve
