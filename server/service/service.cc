#include "server/service/service.h"

#include "core/status_macros.h"
#include "opserve/errors.h"
#include "server/log.h"
#include "wire/tensor_id.h"

namespace opserve {
namespace {

std::string IdOf(const TensorSpec& spec, const Buffer& bytes) {
  return wire::TensorId({spec, Bytes(bytes.host_view(), nullptr)});
}

}  // namespace

DeviceOptions DeviceOptionsOf(const ServiceOptions& options) {
  const Limits& limits = options.limits;
  return {.cache_dir = options.cache_dir,
          .max_disk_cache_bytes = limits.max_disk_cache_bytes,
          .max_programs = limits.max_programs,
          .max_pooled_bytes = limits.max_pooled_bytes,
          .zero_copy = options.zero_copy,
          .max_build_time = std::chrono::seconds(limits.max_build_seconds),
          .on_build = [](const std::string& line) { LogLine(LogLevel::kInfo, line); }};
}

Service::Service(std::unique_ptr<Engines> engines, ServiceOptions options)
    : options_(std::move(options)),
      monitor_(options_.tracing),
      engines_(std::move(engines)),
      admission_(options_.limits),
      planner_(options_.limits, options_.models.fuse),
      store_(options_.limits),
      regions_(engines_->devices(), std::bind_front(&Engines::Works, engines_.get()),
               options_.limits),
      lifecycle_(options_.models, options_.limits, *engines_, models_) {}

absl::StatusOr<std::unique_ptr<Service>> Service::Start(std::vector<DeviceInfo> devices,
                                                        ServiceOptions options) {
  Limits& limits = options.limits;
  const DeviceOptions device_options = DeviceOptionsOf(options);
  std::vector<std::unique_ptr<Device>> opened;
  for (DeviceInfo& info : devices) {
    limits.max_allocation_bytes = std::min(limits.max_allocation_bytes, info.max_allocation_bytes);
    ASSIGN_OR_RETURN(opened.emplace_back(), Device::Open(std::move(info), device_options));
  }
  ASSIGN_OR_RETURN(auto engines, Engines::Start(std::move(opened), limits, options.engine));
  std::unique_ptr<Service> service(new Service(std::move(engines), options));
  RETURN_IF_ERROR(service->lifecycle_.Start());
  return service;
}

void Service::Submit(PreparedJob prepared, bool more_may_follow) {
  prepared.job->done = [this, request = std::move(prepared.request),
                        model = std::move(prepared.model),
                        answer = std::move(prepared.job->done)](absl::StatusOr<JobResult> result) {
    monitor_.Record(request, result);  // First, so that whoever has an answer finds it counted.
    answer(std::move(result));
  };
  for (auto& [index, spec] : prepared.to_store) {
    JobInput& input = prepared.job->inputs[index];
    const std::string id = IdOf(spec, input.bytes);
    const auto tensor = std::make_shared<const ResidentTensor>(std::move(spec), input.bytes);
    // The store is only a cache, so a job whose tensor finds no room there still runs.
    input.resident = store_.Put(id, tensor).value_or(tensor);
    input.bytes = {};
  }
  if (prepared.start)
    return prepared.start(std::move(prepared.job), std::move(prepared.on_later_stage));
  if (prepared.on_later_stage) {
    ChainStages(*prepared.job, *engines_, std::move(prepared.on_later_stage));
  }
  const bool alone = !more_may_follow && admission_.counts().requests == 1;
  Engine& engine = *prepared.job->engine;
  engine.Submit(std::move(prepared.job), alone);
}

absl::StatusOr<std::string> Service::Store(const wire::WireTensor& tensor, const Caller& caller) {
  if (!std::holds_alternative<wire::Payload>(tensor.source) &&
      !std::holds_alternative<wire::Shared>(tensor.source)) {
    return Invalid("a tensor to store has its elements in the message or in shared memory");
  }
  RETURN_IF_ERROR(CheckTensorSize(tensor.name, tensor.spec.bytes(), limits()));
  wire::WireTensor kept = tensor;
  kept.store = true;
  ASSIGN_OR_RETURN(const auto engine, engines_->Choose(/*arithmetic=*/0));
  ASSIGN_OR_RETURN(const JobInput input, PlaceInput(kept, caller, engine->device()));
  std::string id = IdOf(tensor.spec, input.bytes);
  RETURN_IF_ERROR(
      store_.Put(id, std::make_shared<const ResidentTensor>(tensor.spec, input.bytes)).status());
  return id;
}

absl::StatusOr<Regions*> Service::RegionsFor(const Caller& caller) {
  if (!options_.shared_memory) {
    return WithReason(
        absl::FailedPreconditionError("shared memory is off; start opserved with --shared_memory"),
        Reason::kUnsupported);
  }
  if (!caller.local) {
    return absl::PermissionDeniedError(
        "shared memory is only for callers over loopback or a Unix socket");
  }
  return &regions_;
}

absl::Status Service::CheckControl(const Caller& caller) const {
  if (options_.models.control != ModelControl::kExplicit) {
    return WithReason(
        absl::UnimplementedError(
            "loading and unloading by call is off; start opserved with --model_control=explicit"),
        Reason::kUnsupported);
  }
  if (caller.may_control) return absl::OkStatus();
  return absl::PermissionDeniedError("loading and unloading need a token of --control_token_file");
}

void Service::Drain() {
  admission_.Close();
  for (Engine* const engine : engines_->all()) engine->StopDelaying();
}

std::map<std::string, int64_t> Service::Counts() const {
  const Admission::Counts admission = admission_.counts();
  const EngineCounts engine = engines_->counts();
  const DeviceCounts device = engines_->device_counts();
  const TensorStore::Counts store = store_.counts();
  int64_t plans = planner_.cached();
  for (const ModelPtr& model : models_.Loaded())
    plans += model->planner ? model->planner->cached() : 0;
  return {{"requests", admission.admitted},
          {"refused_requests", admission.refused},
          {"queued_requests", admission.requests},
          {"queued_bytes", admission.bytes},
          {"waiting_jobs", engine.waiting_jobs},
          {"batches", engine.batches},
          {"batched_jobs", engine.batched_jobs},
          {"launches", engine.launches},
          {"programs_built", device.programs_built},
          {"programs_loaded", device.programs_loaded},
          {"programs_cached", device.programs_cached},
          {"plans_cached", plans},
          {"stored_tensors", store.tensors},
          {"stored_bytes", store.bytes},
          {"regions", regions_.size()},
          {"working_devices", engines_->working_count()},
          {"device_bytes", device.used_bytes},
          {"pooled_bytes", device.pooled_bytes}};
}

}  // namespace opserve
