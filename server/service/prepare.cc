// From a decoded request to a job.

#include <algorithm>

#include "core/printable.h"
#include "core/status_macros.h"
#include "kernels/runtime/buffer_pool.h"
#include "opserve/errors.h"
#include "server/service/flow.h"
#include "server/service/service.h"
#include "wire/errors.h"

namespace opserve {
namespace {

template <class Source>
bool Is(const wire::WireTensor& tensor) {
  return std::holds_alternative<Source>(tensor.source);
}

absl::Status CheckSource(const wire::WireTensor& tensor, bool chunked) {
  if (Is<wire::File>(tensor)) {
    return Invalid(Printable(tensor.name), " names a file, which only a model file may do");
  }
  if (Is<wire::Chunked>(tensor) && !chunked) {
    return Invalid(Printable(tensor.name), " is marked chunked, which needs RunChunked");
  }
  return absl::OkStatus();
}

// Even a tiny input takes a page. A few such pages are part of any request, but thousands count.
int64_t WasteOf(const std::vector<wire::WireTensor>& inputs) {
  constexpr int64_t kFreePages = 8;
  int64_t waste = -kFreePages * SizeClass(1);
  for (const wire::WireTensor& input : inputs) {
    if (Is<wire::Stored>(input) || Is<wire::Images>(input) ||
        (Is<wire::Shared>(input) && !input.store))
      continue;
    waste += std::max<int64_t>(SizeClass(1) - input.spec.bytes(), 0);
  }
  return waste;
}

// An upper bound on what an output adds to a response.
int64_t EncodedSize(const std::string& name, const TensorSpec& spec, bool numbers) {
  constexpr int64_t kDescription = 128;
  constexpr int64_t kLongestNumber = 10;
  return kDescription + std::ssize(name) +
         2 * kLongestNumber * std::ssize(spec.quantization.scale) +
         (numbers ? kLongestNumber * spec.elements() : spec.bytes());
}

bool TakesSeveralJobs(const wire::WireRequest& request, const Model* model) {
  return model != nullptr
             ? model->planner == nullptr || std::ranges::any_of(request.inputs, Is<wire::Images>)
             : HasCalls(request.pipeline);
}

}  // namespace

absl::StatusOr<PreparedJob> Service::Prepare(wire::WireRequest request, const Caller& caller,
                                             Ticket& ticket, bool chunked, ModelPtr model) {
  PreparedJob prepared{
      std::make_unique<Job>(), {}, {}, {Monitor::LabelOf(request), caller}, std::move(model)};
  absl::Status status = MakeJob(std::move(request), caller, ticket, chunked, prepared);
  if (!status.ok()) {
    monitor_.Record(prepared.request, status);
    return status;
  }
  prepared.request.prepare_seconds =
      std::chrono::duration<double>(Clock::now() - prepared.request.start).count();
  return prepared;
}

absl::Status Service::MakeJob(wire::WireRequest request, const Caller& caller, Ticket& ticket,
                              bool chunked, PreparedJob& prepared) {
  if (!request.model.empty()) {
    if (!request.pipeline.steps.empty()) return Invalid("a request has steps or a model, not both");
    if (prepared.model == nullptr) {
      ASSIGN_OR_RETURN(prepared.model, models_.Find(request.model, request.model_version));
    }
    prepared.request.model = prepared.model->statistics;
  }
  Job& job = *prepared.job;
  for (int i = 0; i < std::ssize(request.inputs); ++i) {
    const wire::WireTensor& input = request.inputs[i];
    RETURN_IF_ERROR(CheckSource(input, chunked));
    if (input.store && !Is<wire::Stored>(input)) prepared.to_store.emplace_back(i, input.spec);
  }
  ASSIGN_OR_RETURN(job.inputs, FindStored(request.inputs));
  job.profile = request.profile;
  job.caller = std::hash<std::string>()(caller.id);
  const auto place_outputs = [this, &ticket](const OutputForm& form, const Caller& who,
                                             Job& stage) {
    return stage.plan->next ? ticket.Charge(OutputBytes(stage.plan->graph))
                            : PlaceOutputs(form, who, ticket, stage);
  };
  const OutputForm form{std::move(request.destinations), chunked, request.numbers() && !chunked};
  const bool several = TakesSeveralJobs(request, prepared.model.get());
  if (several) {
    RETURN_IF_ERROR(CheckLength(request.pipeline, std::ssize(request.inputs), limits()));
    for (const wire::WireTensor& input : request.inputs) {
      RETURN_IF_ERROR(CheckTensorSize(input.name, input.spec.bytes(), limits()));
    }
    ASSIGN_OR_RETURN(job.engine, engines_->Choose(/*arithmetic=*/0));
  } else {
    RETURN_IF_ERROR(PlanJob(request, prepared.model.get(), job));
    // A plan that the caches may have let go of lives as long as its jobs.
    if (job.plan->cache_entries() > 1) RETURN_IF_ERROR(ticket.Charge(job.plan->size.plan_bytes));
    ASSIGN_OR_RETURN(job.engine, engines_->Choose(job.plan->size.arithmetic));
    RETURN_IF_ERROR(place_outputs(form, caller, job));
  }
  if (several || job.plan->next)
    prepared.on_later_stage = std::bind_front(place_outputs, form, caller);

  if (const int64_t waste = WasteOf(request.inputs); waste > 0)
    RETURN_IF_ERROR(ticket.Charge(waste));
  for (size_t i = 0; i < request.inputs.size(); ++i) {
    const wire::WireTensor& input = request.inputs[i];
    if (Is<wire::Stored>(input) || Is<wire::Images>(input)) continue;
    if (Is<wire::Chunked>(input) || input.numbers || (Is<wire::Shared>(input) && input.store)) {
      RETURN_IF_ERROR(ticket.Charge(input.spec.bytes()));
    }
    ASSIGN_OR_RETURN(job.inputs[i], PlaceInput(input, caller, job.engine->device()));
    if (Is<wire::Chunked>(input)) {
      prepared.unfilled.push_back({input.name, job.inputs[i].bytes.host_view()});
    }
  }
  if (several) {
    prepared.start =
        std::bind_front(Flow::Run, Flow::Means{*engines_, planner_, models_, decoders_, ticket},
                        std::move(request), prepared.model);
  }
  return absl::OkStatus();
}

// Gives the stored inputs their descriptions, and holds them against eviction.
absl::StatusOr<std::vector<JobInput>> Service::FindStored(std::vector<wire::WireTensor>& inputs) {
  std::vector<JobInput> found(inputs.size());
  std::vector<std::string> missing;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto* stored = std::get_if<wire::Stored>(&inputs[i].source);
    if (stored == nullptr) continue;
    found[i].resident = store_.Find(stored->id);
    if (found[i].resident) {
      inputs[i].spec = found[i].resident->spec();
    } else {
      missing.push_back(stored->id);
    }
  }
  if (missing.empty()) return found;
  std::ranges::sort(missing);
  missing.erase(std::unique(missing.begin(), missing.end()), missing.end());
  const std::string others =
      missing.size() > 1 ? absl::StrCat(" and ", missing.size() - 1, " more") : "";
  return WithMissingTensors(
      absl::NotFoundError(absl::StrCat("the server does not hold the stored tensor ", missing[0],
                                       others, "; repeat the call with the bytes and `store`")),
      missing);
}

absl::Status Service::PlanJob(const wire::WireRequest& request, const Model* model, Job& job) {
  std::vector<RequestInput> inputs;
  inputs.reserve(request.inputs.size());
  for (const wire::WireTensor& input : request.inputs) {
    if (Is<wire::Images>(input))
      return Invalid(Printable(input.name), " has images, or \"BYTES\", which only a model takes");
    inputs.push_back({input.name, input.spec, input.store || Is<wire::Stored>(input)});
  }
  if (model != nullptr) RETURN_IF_ERROR(FitToModel(*model, inputs));
  ASSIGN_OR_RETURN(job.plan, model ? model->planner->PlanOf(inputs, request.pipeline.outputs)
                                   : planner_.PlanOf(request.pipeline, inputs));
  return absl::OkStatus();
}

absl::Status Service::PlaceOutputs(const OutputForm& form, const Caller& caller, Ticket& ticket,
                                   Job& job) {
  const Graph& graph = job.plan->graph;
  const std::vector<Graph::Output>& outputs = graph.outputs;
  int64_t response_bytes = 0;
  std::vector<Regions::Place> places;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (i < form.destinations.size() && form.destinations[i]) {
      const wire::Shared& place = *form.destinations[i];
      const int64_t bytes = graph.output_spec(i).bytes();
      job.destinations.resize(i + 1);
      ASSIGN_OR_RETURN(Regions::Window window,
                       OpenWindow(place, outputs[i].name, bytes, caller, job.engine->device()));
      job.destinations[i] = std::move(window.bytes);
      job.destination_checks.push_back(std::move(window.check));
      places.push_back({outputs[i].name, place.region, place.offset, bytes});
    } else {
      response_bytes += EncodedSize(outputs[i].name, graph.output_spec(i), form.numbers);
    }
  }
  if (places.size() > 1) RETURN_IF_ERROR(regions_.CheckApart(places));
  if (!form.chunked && response_bytes > limits().max_message_bytes) {
    return wire::MessageTooLarge(absl::StrCat("the response takes ", response_bytes,
                                              " bytes, over the limit ",
                                              FlagOf(limits(), &Limits::max_message_bytes),
                                              "; RunChunked or shared memory can carry it"));
  }
  return ticket.Charge(response_bytes);
}

// The one copy of a tensor's bytes, from gRPC's slices to where the device takes them from.
absl::StatusOr<JobInput> Service::PlaceInput(const wire::WireTensor& tensor, const Caller& caller,
                                             Device& device) {
  Regions::Window window;
  if (const auto* shared = std::get_if<wire::Shared>(&tensor.source)) {
    ASSIGN_OR_RETURN(window, OpenWindow(*shared, tensor.name, tensor.spec.bytes(), caller, device));
    if (!tensor.store) return JobInput{std::move(window.bytes), std::move(window.check)};
  }
  ASSIGN_OR_RETURN(Buffer bytes, device.AllocateHost(tensor.spec.bytes()));
  std::ranges::copy(window.bytes.host_view(), bytes.host);
  if (window.check) RETURN_IF_ERROR(window.check());
  if (const auto* payload = std::get_if<wire::Payload>(&tensor.source)) payload->CopyTo(bytes.host);
  return JobInput{std::move(bytes)};
}

absl::StatusOr<Regions::Window> Service::OpenWindow(const wire::Shared& place,
                                                    absl::string_view name, int64_t bytes,
                                                    const Caller& caller, const Device& device) {
  ASSIGN_OR_RETURN(const Regions* regions, RegionsFor(caller));
  absl::StatusOr<Regions::Window> window =
      regions->Open(place.region, place.offset, place.byte_size, bytes, device);
  if (!window.ok()) return WithContext(Printable(name), window.status());
  return window;
}

}  // namespace opserve
