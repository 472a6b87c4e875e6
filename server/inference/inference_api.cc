#include "server/inference/inference_api.h"

#include "core/status_macros.h"
#include "server/inference/control.h"
#include "server/inference/infer.h"
#include "server/rpc/messages.h"

namespace opserve {

MethodTable InferenceApi(Service& service, Health& health, const oip::Catalog& catalog) {
  // `handle` gets the context, the request and the call.
  const auto parsed = [&]<class Request>(const Request&, auto handle) {
    return OnMessage([&service, &health, &catalog, handle](const std::shared_ptr<Call>& call,
                                                           const grpc::ByteBuffer& message) {
      RETURN_IF_ERROR(CheckMessageSize(message, service.limits()));
      Request request;
      RETURN_IF_ERROR(wire::Parse(message, request, service.limits().max_message_parts).status());
      return handle({service, health, catalog, CallerOf(*call)}, request, *call);
    });
  };
  const auto control = [&]<class Request, class Response>(
                           absl::Status (*handle)(const oip::Context&, const Request&, Response&)) {
    return parsed(Request(),
                  [handle](const oip::Context& context, const Request& request, Call& call) {
                    Response response;
                    RETURN_IF_ERROR(handle(context, request, response));
                    return Reply(call, response);
                  });
  };
  const auto change = [&]<class Request>(absl::Status (*handle)(const oip::Context&, const Request&,
                                                                Lifecycle::Done)) {
    return parsed(Request(),
                  [handle](const oip::Context& context, const Request& request, Call& call) {
                    return handle(context, request, EmptyReplyTo(call));
                  });
  };
  MethodTable methods{
      {"ServerLive", control(oip::ServerLive), /*open=*/true},
      {"ServerReady", control(oip::ServerReady), /*open=*/true},
      {"ModelReady", control(oip::ModelReady)},
      {"ServerMetadata", control(oip::ServerMetadata)},
      {"ModelMetadata", control(oip::ModelMetadata)},
      {"ModelInfer", oip::InferHandler(service, catalog)},
      {"ModelStreamInfer", oip::StreamInferHandler(service, catalog)},
      {"ModelConfig", control(oip::ModelConfig)},
      {"ModelStatistics", control(oip::ModelStatistics)},
      {"RepositoryIndex", control(oip::RepositoryIndex)},
      {"RepositoryModelLoad", change(oip::LoadModel)},
      {"RepositoryModelUnload", change(oip::UnloadModel)},
      {"SystemSharedMemoryStatus", control(oip::RegionStatus)},
      {"SystemSharedMemoryRegister", control(oip::RegisterRegion)},
      {"SystemSharedMemoryUnregister", control(oip::UnregisterRegion)},
      {"CudaSharedMemoryUnregister", control(oip::UnregisterCudaRegion)},
  };
  for (Method& method : methods) {
    method.path = absl::StrCat("/", kInferenceService, "/", method.path);
  }
  return methods;
}

}  // namespace opserve
