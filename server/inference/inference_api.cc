#include "server/inference/inference_api.h"

#include "core/status_macros.h"
#include "server/inference/control.h"
#include "server/inference/infer.h"
#include "server/rpc/messages.h"

namespace opserve {

MethodTable InferenceApi(Service& service, Health& health, const oip::Catalog& catalog) {
  const auto control = [&]<class Request, class Response>(
                           absl::Status (*handle)(const oip::Context&, const Request&, Response&)) {
    return OnMessage([&service, &health, &catalog, handle](const std::shared_ptr<Call>& call,
                                                           const grpc::ByteBuffer& message) {
      RETURN_IF_ERROR(CheckMessageSize(message, service.limits()));
      Request request;
      Response response;
      RETURN_IF_ERROR(wire::Parse(message, request, service.limits().max_message_parts).status());
      RETURN_IF_ERROR(handle({service, health, catalog, CallerOf(*call)}, request, response));
      return Reply(*call, response);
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
