#include "server/native/native_api.h"

#include "core/status_macros.h"
#include "opserve/v1/service.pb.h"
#include "server/native/control.h"
#include "server/native/run.h"
#include "server/rpc/messages.h"
#include "wire/methods.h"
#include "wire/operations.h"

namespace opserve {
namespace {

absl::Status Store(Service& service, Call& call, const v1::StoreRequest& request,
                   const wire::Payloads& payloads) {
  ASSIGN_OR_RETURN(const auto tensor, wire::DecodeTensor("tensor", request.tensor(), payloads));
  const Caller& caller = CallerOf(call);
  v1::StoreResponse response;
  ASSIGN_OR_RETURN(*response.mutable_id(), service.Store(tensor, caller));
  absl::Status stored;
  service.monitor().Record(Monitor::Label::kStore, caller, stored);
  return Reply(call, response);
}

absl::Status Register(Service& service, Call& call,
                      const v1::RegisterSharedMemoryRequest& request) {
  ASSIGN_OR_RETURN(Regions* const regions, service.RegionsFor(CallerOf(call)));
  RETURN_IF_ERROR(
      regions->Register(request.name(), request.key(), request.offset(), request.byte_size()));
  return Reply(call, v1::RegisterSharedMemoryResponse());
}

absl::Status Unregister(Service& service, Call& call,
                        const v1::UnregisterSharedMemoryRequest& request) {
  ASSIGN_OR_RETURN(Regions* const regions, service.RegionsFor(CallerOf(call)));
  RETURN_IF_ERROR(regions->Unregister(request.name()));
  return Reply(call, v1::UnregisterSharedMemoryResponse());
}

void Describe(const DeviceInfo& device, v1::Device& message) {
  message.set_index(device.index);
  message.set_name(device.name);
  message.set_platform(device.platform);
  message.set_driver_version(device.driver_version);
  message.set_kind(device.kind);
  message.set_compute_units(device.traits.compute_units);
  message.set_memory_bytes(device.memory_bytes);
  message.set_max_allocation_bytes(device.max_allocation_bytes);
  message.set_f64(device.traits.f64);
}

absl::Status GetInfo(Service& service, Call& call, const v1::GetInfoRequest&) {
  v1::GetInfoResponse response;
  response.set_version(OPSERVE_VERSION);
  for (const Device* const device : service.engines().devices()) {
    Describe(device->info(), *response.add_devices());
  }
  for (const LimitInfo& limit : LimitTable()) {
    (*response.mutable_limits())[limit.name] = service.limits().*limit.field;
  }
  for (const auto& [name, count] : service.Counts()) (*response.mutable_counts())[name] = count;
  for (const std::string& name : service.models().LoadedNames()) response.add_models(name);
  return Reply(call, response);
}

Handler StoreHandler(Service& service) {
  return OnWork(service, [&service](const auto& call, const grpc::ByteBuffer& message, Ticket&) {
    v1::StoreRequest request;
    ASSIGN_OR_RETURN(const wire::Payloads payloads,
                     wire::Parse(message, request, service.limits().max_message_parts));
    return Store(service, *call, request, payloads);
  });
}

}  // namespace

MethodTable NativeApi(Service& service) {
  MethodTable methods{
      {wire::kRun, RunHandler(service)},
      {wire::kRunStream, RunStreamHandler(service)},
      {wire::kRunChunked, RunChunkedHandler(service)},
      {wire::kStore, StoreHandler(service)},
      {wire::kRegisterSharedMemory, Control(service, Register)},
      {wire::kUnregisterSharedMemory, Control(service, Unregister)},
      {wire::kGetInfo, Control(service, GetInfo)},
  };
  std::ranges::move(ModelMethods(service), std::back_inserter(methods));
  for (const OperatorInfo& info : Operators()) {
    methods.push_back({wire::MethodOf(info), OperatorHandler(service, info)});
  }
  return methods;
}

}  // namespace opserve
