#include "server/inference/control.h"

#include <algorithm>
#include <ranges>

#include "core/printable.h"
#include "core/status_macros.h"
#include "core/text.h"
#include "server/inference/describe.h"

namespace opserve::oip {

namespace pb = inference;

namespace {

absl::Status CheckRepository(const std::string& name) {
  return name.empty() ? absl::OkStatus()
                      : Invalid("the one repository has no name; leave repository_name empty");
}

}  // namespace

absl::Status ServerLive(const Context&, const pb::ServerLiveRequest&,
                        pb::ServerLiveResponse& response) {
  response.set_live(true);
  return absl::OkStatus();
}

absl::Status ServerReady(const Context& context, const pb::ServerReadyRequest&,
                         pb::ServerReadyResponse& response) {
  response.set_ready(context.health.serving());
  return absl::OkStatus();
}

absl::Status ModelReady(const Context& context, const pb::ModelReadyRequest& request,
                        pb::ModelReadyResponse& response) {
  response.set_ready(context.health.serving() &&
                     context.catalog.Find(request.name(), request.version()).ok());
  return absl::OkStatus();
}

absl::Status ServerMetadata(const Context& context, const pb::ServerMetadataRequest&,
                            pb::ServerMetadataResponse& response) {
  response.set_name("opserve");
  response.set_version(OPSERVE_VERSION);
  for (const char* extension :
       {"binary_tensor_data", "classification", "model_configuration", "model_repository",
        "parameters", "schedule_policy", "statistics"}) {
    response.add_extensions(extension);
  }
  if (context.service.RegionsFor(context.caller).ok()) {
    response.add_extensions("system_shared_memory");
  }
  return absl::OkStatus();
}

absl::Status ModelMetadata(const Context& context, const pb::ModelMetadataRequest& request,
                           pb::ModelMetadataResponse& response) {
  ASSIGN_OR_RETURN(const Entry entry, context.catalog.Find(request.name(), request.version()));
  DescribeMetadata(entry, response);
  const std::vector<Entry> all = context.catalog.All();
  for (const Entry& each : all | std::views::reverse) {
    if (each.model->name == request.name()) response.add_versions(each.model->version);
  }
  return absl::OkStatus();
}

absl::Status ModelConfig(const Context& context, const pb::ModelConfigRequest& request,
                         pb::ModelConfigResponse& response) {
  ASSIGN_OR_RETURN(const Entry entry, context.catalog.Find(request.name(), request.version()));
  DescribeConfig(entry, context.service.limits().max_message_bytes, *response.mutable_config());
  return absl::OkStatus();
}

absl::Status ModelStatistics(const Context& context, const pb::ModelStatisticsRequest& request,
                             pb::ModelStatisticsResponse& response) {
  const bool all = request.name().empty();
  if (!all) RETURN_IF_ERROR(context.catalog.Find(request.name(), request.version()).status());
  for (const Entry& entry : context.catalog.All()) {
    const Model& model = *entry.model;
    if (all || (model.name == request.name() &&
                (request.version().empty() || model.version == request.version()))) {
      DescribeStatistics(entry, *response.add_model_stats());
    }
  }
  return absl::OkStatus();
}

absl::Status RepositoryIndex(const Context& context, const pb::RepositoryIndexRequest& request,
                             pb::RepositoryIndexResponse& response) {
  RETURN_IF_ERROR(CheckRepository(request.repository_name()));
  std::vector<ModelState> states = context.service.lifecycle().Index();
  for (const Entry& entry : context.catalog.All()) {
    if (entry.op != nullptr) states.push_back({entry.model->name, entry.model->version, true});
  }
  std::ranges::stable_sort(states, {}, &ModelState::name);
  for (const ModelState& state : states) {
    const bool ready = state.ready && context.health.serving();
    if (request.ready() && !ready) continue;
    pb::RepositoryIndexResponse::ModelIndex& model = *response.add_models();
    model.set_name(AsUtf8(state.name));
    model.set_version(state.version);
    model.set_state(ready ? "READY" : "UNAVAILABLE");
    model.set_reason(AsUtf8(state.problem.message()));
  }
  return absl::OkStatus();
}

absl::Status LoadModel(const Context& context, const pb::RepositoryModelLoadRequest& request,
                       Lifecycle::Done done) {
  RETURN_IF_ERROR(context.service.CheckControl(context.caller));
  RETURN_IF_ERROR(CheckRepository(request.repository_name()));
  if (!request.parameters().empty()) {
    return Invalid("a load takes no parameter like \"",
                   Printable(request.parameters().begin()->first),
                   "\"; a model's files and settings come only from --models");
  }
  context.service.lifecycle().Load(request.model_name(), std::move(done));
  return absl::OkStatus();
}

absl::Status UnloadModel(const Context& context, const pb::RepositoryModelUnloadRequest& request,
                         Lifecycle::Done done) {
  RETURN_IF_ERROR(context.service.CheckControl(context.caller));
  RETURN_IF_ERROR(CheckRepository(request.repository_name()));
  context.service.lifecycle().Unload(request.model_name(), std::move(done));
  return absl::OkStatus();
}

absl::Status RegionStatus(const Context& context,
                          const pb::SystemSharedMemoryStatusRequest& request,
                          pb::SystemSharedMemoryStatusResponse& response) {
  ASSIGN_OR_RETURN(const Regions* const regions, context.service.RegionsFor(context.caller));
  ASSIGN_OR_RETURN(const std::vector<Regions::Info> found, regions->List(request.name()));
  for (const Regions::Info& region : found) {
    auto& status = (*response.mutable_regions())[region.name];
    status.set_name(region.name);
    status.set_key(region.key);
    status.set_offset(region.offset);
    status.set_byte_size(region.size);
  }
  return absl::OkStatus();
}

absl::Status RegisterRegion(const Context& context,
                            const pb::SystemSharedMemoryRegisterRequest& request,
                            pb::SystemSharedMemoryRegisterResponse&) {
  ASSIGN_OR_RETURN(Regions* const regions, context.service.RegionsFor(context.caller));
  return regions->Register(request.name(), request.key(), request.offset(), request.byte_size());
}

// Clients expect success for a region that is gone already.
absl::Status UnregisterRegion(const Context& context,
                              const pb::SystemSharedMemoryUnregisterRequest& request,
                              pb::SystemSharedMemoryUnregisterResponse&) {
  ASSIGN_OR_RETURN(Regions* const regions, context.service.RegionsFor(context.caller));
  if (const auto found = regions->List(request.name()); found.ok()) {
    for (const Regions::Info& region : *found) regions->Unregister(region.name).IgnoreError();
  }
  return absl::OkStatus();
}

absl::Status UnregisterCudaRegion(const Context&, const pb::CudaSharedMemoryUnregisterRequest&,
                                  pb::CudaSharedMemoryUnregisterResponse&) {
  return absl::OkStatus();
}

}  // namespace opserve::oip
