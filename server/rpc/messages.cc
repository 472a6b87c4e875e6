#include "server/rpc/messages.h"

#include <algorithm>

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

Clock::time_point DeadlineOf(const Call& call, double timeout_seconds) {
  constexpr double kNever = 1e9;
  if (timeout_seconds == 0 || timeout_seconds > kNever) return call.deadline();
  const std::chrono::duration<double> timeout(timeout_seconds);
  return std::min(call.deadline(), Clock::now() + std::chrono::ceil<Clock::duration>(timeout));
}

}  // namespace

absl::Status CheckMessageSize(const grpc::ByteBuffer& message, const Limits& limits) {
  if (static_cast<int64_t>(message.Length()) <= limits.max_message_bytes) return absl::OkStatus();
  return wire::MessageTooLarge(absl::StrCat("the request takes ", message.Length(),
                                            " bytes, over the limit ",
                                            FlagOf(limits, &Limits::max_message_bytes),
                                            "; RunChunked or shared memory can carry its tensors"));
}

absl::StatusOr<wire::Payloads> ParseOnStream(const grpc::ByteBuffer& message, const Limits& limits,
                                             google::protobuf::Message& request) {
  const absl::Status fits = CheckMessageSize(message, limits);
  absl::StatusOr<wire::Payloads> payloads =
      fits.ok() ? wire::Parse(message, request, limits.max_message_parts) : fits;
  if (absl::IsResourceExhausted(payloads.status())) {
    RETURN_IF_ERROR(wire::ParseScalars(message, request));
  }
  return payloads;
}

absl::StatusOr<std::shared_ptr<Ticket>> AdmitOnStream(Service& service, const Call& call,
                                                      const grpc::ByteBuffer& message) {
  ASSIGN_OR_RETURN(std::shared_ptr<Ticket> ticket, service.admission().Admit(call.caller().id));
  RETURN_IF_ERROR(ticket->Charge(static_cast<int64_t>(message.Length())));
  return ticket;
}

absl::StatusOr<PreparedJob> PrepareFor(Service& service, Call& call, Ticket& ticket,
                                       wire::WireRequest request, const JobOptions& options) {
  const Clock::time_point deadline = DeadlineOf(call, options.timeout_seconds);
  ASSIGN_OR_RETURN(PreparedJob prepared,
                   service.Prepare(std::move(request), call.caller(), ticket, options.chunked));
  prepared.job->deadline = deadline;
  prepared.job->cancelled = call.over();
  return prepared;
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
