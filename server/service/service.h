// All that the server does, behind any front end: a request is admitted, prepared and submitted.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "server/caller.h"
#include "server/engine/engines.h"
#include "server/engine/stages.h"
#include "server/images/decoders.h"
#include "server/metrics/monitor.h"
#include "server/metrics/tracer.h"
#include "server/models/lifecycle.h"
#include "server/plan/planner.h"
#include "server/service/admission.h"
#include "server/store/regions.h"
#include "server/store/tensor_store.h"
#include "wire/requests.h"

namespace opserve {

struct ServiceOptions {
  Limits limits;
  EngineOptions engine;
  std::filesystem::path cache_dir;
  bool shared_memory = false;
  bool zero_copy = true;
  ModelOptions models;
  TraceOptions tracing;
};

DeviceOptions DeviceOptionsOf(const ServiceOptions& options);

// A valid request with its memory. Its front end fills `unfilled`, and sets the job's `done`.
struct PreparedJob {
  struct Unfilled {
    std::string name;
    std::span<std::byte> bytes;
  };

  std::unique_ptr<Job> job;
  std::vector<Unfilled> unfilled;                    // The inputs that come in chunks.
  std::vector<std::pair<int, TensorSpec>> to_store;  // Inputs, with their descriptions as sent.
  Monitor::Request request = {};
  ModelPtr model = {};  // Null unless the request names one.
  // Set if the job's graph is not the last, which has the request's outputs.
  StageHook on_later_stage = {};
  // Set if the job has no plan, and only stands for several (flow.h). This starts them.
  std::function<void(std::unique_ptr<Job>, StageHook)> start = {};
};

// Thread-safe. It must outlive its jobs.
class Service {
 public:
  // Returns once the models are warm.
  static absl::StatusOr<std::unique_ptr<Service>> Start(std::vector<DeviceInfo> devices,
                                                        ServiceOptions options);

  Admission& admission() { return admission_; }

  // Prepare and Submit record their own outcomes. Front ends record what fails before.
  Monitor& monitor() { return monitor_; }
  const Monitor& monitor() const { return monitor_; }

  // Validates and plans, and only then allocates, charging to `ticket` what the message has not
  // paid for. Unless the call is `chunked`, its results must fit one message. `model` is the one
  // that the request names, if the front end has found it already.
  absl::StatusOr<PreparedJob> Prepare(wire::WireRequest request, const Caller& caller,
                                      Ticket& ticket, bool chunked = false, ModelPtr model = {});

  // The job's `done` may run before this returns.
  // With `more_may_follow`, it leaves the thread free to read those requests, so that they batch.
  void Submit(PreparedJob prepared, bool more_may_follow = false);

  // Gives the tensor's id.
  absl::StatusOr<std::string> Store(const wire::WireTensor& tensor, const Caller& caller);

  // Fails unless shared memory is on and open to `caller`.
  absl::StatusOr<Regions*> RegionsFor(const Caller& caller);

  // Fails unless `caller` may load and unload models.
  absl::Status CheckControl(const Caller& caller) const;

  // Refuses new requests, and hurries those that it has.
  void Drain();

  const Repository& models() const { return models_; }
  Lifecycle& lifecycle() { return lifecycle_; }
  const Limits& limits() const { return options_.limits; }
  Engines& engines() const { return *engines_; }
  bool working() const { return engines_->working(); }
  const DeviceInfo& device() const { return engines_->devices().front()->info(); }
  std::map<std::string, int64_t> Counts() const;

 private:
  struct OutputForm {
    std::vector<std::optional<wire::Shared>> destinations;
    bool chunked;
    bool numbers;
  };

  Service(std::unique_ptr<Engines> engines, ServiceOptions options);

  // The parts of Prepare, in prepare.cc.
  absl::Status MakeJob(wire::WireRequest request, const Caller& caller, Ticket& ticket,
                       bool chunked, PreparedJob& prepared);
  absl::StatusOr<std::vector<JobInput>> FindStored(std::vector<wire::WireTensor>& inputs);
  absl::Status PlanJob(const wire::WireRequest& request, const Model* model, Job& job);
  absl::Status PlaceOutputs(const OutputForm& form, const Caller& caller, Ticket& ticket, Job& job);
  absl::StatusOr<JobInput> PlaceInput(const wire::WireTensor& tensor, const Caller& caller,
                                      Device& device);
  absl::StatusOr<Regions::Window> OpenWindow(const wire::Shared& place, absl::string_view name,
                                             int64_t bytes, const Caller& caller,
                                             const Device& device);

  const ServiceOptions options_;
  Monitor monitor_;
  const std::unique_ptr<Engines> engines_;
  Admission admission_;
  Planner planner_;
  TensorStore store_;
  Regions regions_;
  Repository models_;
  Lifecycle lifecycle_;
  Decoders decoders_;
};

}  // namespace opserve
