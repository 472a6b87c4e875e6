// The RPCs that carry no tensor.
#pragma once

#include "core/status_macros.h"
#include "server/rpc/messages.h"

namespace opserve {

template <class Request>
Handler Control(Service& service, absl::Status (*handle)(Service&, Call&, const Request&)) {
  return OnMessage([&service, handle](const auto& call, const grpc::ByteBuffer& message) {
    RETURN_IF_ERROR(CheckMessageSize(message, service.limits()));
    Request request;
    RETURN_IF_ERROR(wire::Parse(message, request, service.limits().max_message_parts).status());
    return handle(service, *call, request);
  });
}

// Those that describe, load and unload models.
MethodTable ModelMethods(Service& service);

}  // namespace opserve
