#include "server/rpc/messages.h"

#include "core/status_macros.h"
#include "wire/errors.h"

namespace opserve {
namespace {

template <class Handle>
void ReadFirst(const std::shared_ptr<Call>& call, bool in_turn, Handle handle) {
  call->Receive(in_turn, [call, handle = std::move(handle)](const grpc::ByteBuffer* message) {
    const absl::Status status =
        message ? handle(call, *message) : Invalid("the call has no message");
    if (!status.ok()) call->Finish(status);
  });
}

}  // namespace

absl::Status CheckMessageSize(const grpc::ByteBuffer& message, const Limits& limits) {
  if (static_cast<int64_t>(message.Length()) <= limits.max_message_bytes) return absl::OkStatus();
  return wire::MessageTooLarge(absl::StrCat("the request takes ", message.Length(),
                                            " bytes, over the limit ",
                                            FlagOf(limits, &Limits::max_message_bytes),
                                            "; RunChunked or shared memory can carry its tensors"));
}

absl::Status Reply(Call& call, const google::protobuf::Message& response,
                   const wire::Payloads& payloads) {
  grpc::ByteBuffer message;
  RETURN_IF_ERROR(wire::Serialize(response, payloads, message));
  call.Reply(message);
  return absl::OkStatus();
}

Handler OnMessage(MessageHandler handler) {
  return [handler = std::move(handler)](const std::shared_ptr<Call>& call) {
    ReadFirst(call, /*in_turn=*/false, std::cref(handler));
  };
}

Handler OnWork(Service& service, WorkHandler handler) {
  return [&service, handler = std::move(handler)](const std::shared_ptr<Call>& arrived) {
    arrived->ReportTo(service.monitor());
    const absl::StatusOr<std::shared_ptr<Ticket>> admitted =
        service.admission().Admit(CallerOf(*arrived).id);
    if (!admitted.ok()) return arrived->Finish(admitted.status());
    arrived->Hold(*admitted);
    ReadFirst(arrived, /*in_turn=*/true,
              [&service, &handler, ticket = admitted->get()](const std::shared_ptr<Call>& call,
                                                             const grpc::ByteBuffer& message) {
                RETURN_IF_ERROR(CheckMessageSize(message, service.limits()));
                RETURN_IF_ERROR(ticket->Charge(static_cast<int64_t>(message.Length())));
                return handler(call, message, *ticket);
              });
  };
}

}  // namespace opserve
