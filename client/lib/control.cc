#include "client/lib/control.h"

#include <google/protobuf/wrappers.pb.h>

#include "core/printable.h"
#include "core/status_macros.h"
#include "opserve/v1/service.pb.h"
#include "wire/errors.h"
#include "wire/fields.h"
#include "wire/framing.h"
#include "wire/methods.h"
#include "wire/tensors.h"

namespace opserve::client_internal {
namespace {

ServerInfo DecodeInfo(const v1::GetInfoResponse& message) {
  ServerInfo info;
  info.version = message.version();
  for (const v1::Device& d : message.devices()) {
    info.devices.push_back({d.index(), d.name(), d.platform(), d.driver_version(), d.kind(),
                            d.compute_units(), d.memory_bytes(), d.max_allocation_bytes(),
                            d.f64()});
  }
  for (const auto& limit : message.limits()) info.limits[limit.first] = limit.second;
  for (const auto& count : message.counts()) info.counts[count.first] = count.second;
  info.models.assign(message.models().begin(), message.models().end());
  return info;
}

absl::Status DecodePorts(const google::protobuf::RepeatedPtrField<v1::ModelTensor>& messages,
                         std::vector<ModelInfo::Port>& ports) {
  for (const v1::ModelTensor& message : messages) {
    ModelInfo::Port& port = ports.emplace_back();
    port.name = message.name();
    port.image_recipe = message.image_recipe();
    port.image_recipe_assumed = message.image_recipe_assumed();
    ASSIGN_OR_RETURN(port.spec, wire::DecodeSpec(message));
    ASSIGN_OR_RETURN(port.layout, wire::DecodeEnum<Layout>("layout", message.layout()));
  }
  return absl::OkStatus();
}

absl::StatusOr<ModelInfo> DecodeModel(const v1::GetModelResponse& message) {
  ModelInfo info;
  info.name = message.name();
  info.description = message.description();
  info.format = message.format();
  info.version = message.version();
  info.labels.assign(message.labels().begin(), message.labels().end());
  absl::Status status = DecodePorts(message.inputs(), info.inputs);
  status.Update(DecodePorts(message.outputs(), info.outputs));
  if (!status.ok()) return BadAnswer(status);
  return info;
}

}  // namespace

Task<absl::StatusOr<ServerInfo>> GetInfo(Call& call) {
  const v1::GetInfoRequest request;
  v1::GetInfoResponse response;
  const absl::Status status = co_await call.Unary(wire::kGetInfo, request, response);
  if (!status.ok()) co_return status;
  ServerInfo info = DecodeInfo(response);
  if (const auto limit = info.limits.find("max_message_bytes"); limit != info.limits.end()) {
    call.transport().set_message_limit(std::min<size_t>(limit->second, wire::kMaxMessageBytes));
  }
  co_return info;
}

Task<absl::StatusOr<ModelInfo>> GetModel(Call& call, std::string name, std::string version) {
  v1::GetModelRequest request;
  request.set_name(std::move(name));
  request.set_version(std::move(version));
  v1::GetModelResponse response;
  const absl::Status status = co_await call.Unary(wire::kGetModel, request, response);
  if (!status.ok()) co_return status;
  co_return DecodeModel(response);
}

Task<absl::StatusOr<std::vector<ModelStatus>>> ListModels(Call& call) {
  const v1::ListModelsRequest request;
  v1::ListModelsResponse response;
  const absl::Status status = co_await call.Unary(wire::kListModels, request, response);
  if (!status.ok()) co_return status;
  std::vector<ModelStatus> models;
  for (const v1::ListModelsResponse::Entry& entry : response.models()) {
    models.push_back({entry.name(), entry.version(), entry.ready(), entry.problem()});
  }
  co_return models;
}

Task<absl::Status> LoadModel(Call& call, std::string name) {
  v1::LoadModelRequest request;
  request.set_name(std::move(name));
  v1::LoadModelResponse response;
  co_return co_await call.Unary(wire::kLoadModel, request, response);
}

Task<absl::Status> UnloadModel(Call& call, std::string name) {
  v1::UnloadModelRequest request;
  request.set_name(std::move(name));
  v1::UnloadModelResponse response;
  co_return co_await call.Unary(wire::kUnloadModel, request, response);
}

Task<absl::Status> CheckHealth(Call& call) {
  // These have the wire form of grpc.health.v1's messages. Linking those would clash with any
  // other copy in the caller's program.
  const google::protobuf::StringValue service;
  google::protobuf::Int32Value state;
  constexpr int kServing = 1;

  // A connection to an earlier server fails once, which says nothing of the present one.
  bool maybe_stale = call.transport().reached();
  while (true) {
    absl::Status status = co_await call.Unary(wire::kHealthCheck, service, state);
    if (absl::IsUnavailable(status) && std::exchange(maybe_stale, false)) continue;
    if (!status.ok() || state.value() == kServing) co_return status;
    if (call.FailOver()) continue;
    status = absl::UnavailableError(
        absl::StrCat("the server at ", Printable(call.transport().address()), " is not serving"));
    status = co_await call.BackOff(status);
    if (!status.ok()) co_return status;
  }
}

Task<absl::Status> Store(Call& call, StoredTensor stored) {
  // One that passes the message limit travels in chunks with the first call that uses it.
  const Tensor& tensor = stored.tensor();
  if (tensor.bytes.size() >= call.transport().message_limit()) co_return absl::OkStatus();
  v1::StoreRequest request;
  wire::Payloads payloads;
  wire::EncodeTensor({.spec = tensor.spec, .source = wire::Payload(tensor.bytes)},
                     *request.mutable_tensor(), payloads);
  v1::StoreResponse response;
  const absl::Status status = co_await call.Unary(wire::kStore, request, response, &payloads);
  if (wire::NeedsChunks(status)) co_return absl::OkStatus();
  if (!status.ok() || response.id() == stored.id()) co_return status;
  co_return absl::DataLossError(absl::StrCat("the server stored the tensor as ",
                                             Printable(response.id()), ", not as ", stored.id(),
                                             "; did its bytes change meanwhile?"));
}

}  // namespace opserve::client_internal
