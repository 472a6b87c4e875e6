#include "server/rpc/messages.h"

#include <google/protobuf/empty.pb.h>

#include <algorithm>

#include "core/printable.h"
#include "core/status_macros.h"
#include "wire/errors.h"

namespace opserve {
namespace {

template <class Handle>
void ReadFirst(const std::shared_ptr<Call>& call, bool in_turn, Handle handle) {
  call->Receive(in_turn, [call, handle = std::move(handle)](Incoming* message) {
    const absl::Status status =
        message ? handle(call, *message) : Invalid("the call has no message");
    if (!status.ok()) call->Finish(status);
  });
}

absl::Status TooLarge(absl::string_view size, const Limits& limits) {
  return wire::MessageTooLarge(absl::StrCat("the request takes ", size, " bytes, over the limit ",
                                            FlagOf(limits, &Limits::max_message_bytes),
                                            "; RunChunked or shared memory can carry its tensors"));
}

Clock::time_point DeadlineOf(const Origin& origin, double timeout_seconds) {
  constexpr double kNever = 1e9;
  if (timeout_seconds == 0 || timeout_seconds > kNever) return origin.deadline;
  const std::chrono::duration<double> timeout(timeout_seconds);
  return std::min(origin.deadline, Clock::now() + std::chrono::ceil<Clock::duration>(timeout));
}

}  // namespace

absl::Status CheckMessageSize(const grpc::ByteBuffer& message, const Limits& limits) {
  if (static_cast<int64_t>(message.Length()) <= limits.max_message_bytes) return absl::OkStatus();
  return TooLarge(absl::StrCat(message.Length()), limits);
}

absl::Status Unpack(Incoming& message, const Limits& limits, Ticket* ticket) {
  RETURN_IF_ERROR(CheckMessageSize(message.bytes(), limits));
  ASSIGN_OR_RETURN(const int64_t size, message.Measure(limits.max_message_bytes));
  if (size > limits.max_message_bytes) {
    return TooLarge(absl::StrCat("(once inflated) at least ", size), limits);
  }
  if (ticket != nullptr) RETURN_IF_ERROR(ticket->Charge(size));
  return message.Inflate(size);
}

absl::StatusOr<StreamRequest> AdmitOnStream(Service& service, const Call& call, Incoming& message,
                                            google::protobuf::Message& request) {
  const auto admit = [&]() -> absl::StatusOr<StreamRequest> {
    const Limits& limits = service.limits();
    ASSIGN_OR_RETURN(std::shared_ptr<Ticket> ticket, service.admission().Admit(call.caller().id));
    RETURN_IF_ERROR(Unpack(message, limits, ticket.get()));
    ASSIGN_OR_RETURN(wire::Payloads payloads,
                     wire::Parse(message.bytes(), request, limits.max_message_parts));
    return StreamRequest{std::move(ticket), std::move(payloads)};
  };
  absl::StatusOr<StreamRequest> admitted = admit();
  if (admitted.ok() || absl::IsInvalidArgument(admitted.status())) return admitted;
  RETURN_IF_ERROR(message.Inflate(Incoming::kSmallBytes));  // Protobuf writes the id first.
  RETURN_IF_ERROR(wire::ParseScalars(message.bytes(), request));
  return admitted;
}

absl::StatusOr<PreparedJob> PrepareFor(Service& service, Origin origin, Ticket& ticket,
                                       wire::WireRequest request, const JobOptions& options) {
  const Clock::time_point deadline = DeadlineOf(origin, options.timeout_seconds);
  origin.caller.message_id = Printable(options.message_id);
  ASSIGN_OR_RETURN(PreparedJob prepared, service.Prepare(std::move(request), origin.caller, ticket,
                                                         options.chunked, options.model));
  prepared.job->deadline = deadline;
  prepared.job->cancelled = std::move(origin.cancelled);
  return prepared;
}

absl::Status Reply(Call& call, const google::protobuf::Message& response,
                   const wire::Payloads& payloads) {
  grpc::ByteBuffer message;
  RETURN_IF_ERROR(wire::Serialize(response, payloads, message));
  call.Reply(message);
  return absl::OkStatus();
}

std::function<void(absl::Status)> EmptyReplyTo(Call& call) {
  return [call = call.shared_from_this()](absl::Status status) {
    if (status.ok()) status = Reply(*call, google::protobuf::Empty());
    if (!status.ok()) call->Finish(std::move(status));
  };
}

Handler OnMessage(MessageHandler handler) {
  return [handler = std::move(handler)](const std::shared_ptr<Call>& arrived) {
    ReadFirst(arrived, /*in_turn=*/false,
              [&handler](const std::shared_ptr<Call>& call, Incoming& message) {
                RETURN_IF_ERROR(message.InflateSmall());
                return handler(call, message.bytes());
              });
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
                                                             Incoming& message) {
                RETURN_IF_ERROR(Unpack(message, service.limits(), ticket));
                return handler(call, message.bytes(), *ticket);
              });
  };
}

}  // namespace opserve
