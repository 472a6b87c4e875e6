#include "server/inference/control.h"

#include "core/status_macros.h"
#include "server/inference/describe.h"

namespace opserve::oip {

namespace pb = inference;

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
  ASSIGN_OR_RETURN(const auto* entry, context.catalog.Find(request.name(), request.version()));
  DescribeMetadata(request.name(), *entry, response);
  return absl::OkStatus();
}

absl::Status ModelConfig(const Context& context, const pb::ModelConfigRequest& request,
                         pb::ModelConfigResponse& response) {
  ASSIGN_OR_RETURN(const auto* entry, context.catalog.Find(request.name(), request.version()));
  DescribeConfig(request.name(), *entry, context.service.limits().max_message_bytes,
                 *response.mutable_config());
  return absl::OkStatus();
}

absl::Status ModelStatistics(const Context& context, const pb::ModelStatisticsRequest& request,
                             pb::ModelStatisticsResponse& response) {
  const bool all = request.name().empty();
  if (!all) RETURN_IF_ERROR(context.catalog.Find(request.name(), request.version()).status());
  for (const auto& [name, entry] : context.catalog.entries()) {
    if (all || name == request.name()) {
      DescribeStatistics(name, entry, *response.add_model_stats());
    }
  }
  return absl::OkStatus();
}

absl::Status RepositoryIndex(const Context& context, const pb::RepositoryIndexRequest& request,
                             pb::RepositoryIndexResponse& response) {
  if (!request.repository_name().empty()) {
    return Invalid("the one repository has no name; leave repository_name empty");
  }
  const bool ready = context.health.serving();
  if (request.ready() && !ready) return absl::OkStatus();
  for (const auto& [name, entry] : context.catalog.entries()) {
    pb::RepositoryIndexResponse::ModelIndex& model = *response.add_models();
    model.set_name(name);
    model.set_version(entry.version);
    model.set_state(ready ? "READY" : "UNAVAILABLE");
  }
  if (request.ready()) return absl::OkStatus();
  for (const auto& [name, cause] : context.catalog.broken()) {
    pb::RepositoryIndexResponse::ModelIndex& model = *response.add_models();
    model.set_name(name);
    model.set_state("UNAVAILABLE");
    model.set_reason(std::string(cause.message()));
  }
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
