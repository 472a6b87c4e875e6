// What all handlers do with messages: read one within the limits, and answer with one.
#pragma once

#include <functional>
#include <memory>

#include "server/rpc/call.h"
#include "server/rpc/method.h"
#include "server/service/service.h"
#include "wire/framing.h"

namespace opserve {

inline const Caller& CallerOf(const Call& call) { return call.caller(); }

// Who wants a job, and for how long.
struct Origin {
  Caller caller;
  Clock::time_point deadline;
  std::shared_ptr<const std::atomic<bool>> cancelled;
};
inline Origin OriginOf(Call& call) { return {call.caller(), call.deadline(), call.over()}; }

absl::Status CheckMessageSize(const grpc::ByteBuffer& message, const Limits& limits);

// Checks a message's size and charges it to `ticket`, and only then inflates it, if need be.
// Without a ticket, what the message carries must have been charged already.
absl::Status Unpack(Incoming& message, const Limits& limits, Ticket* ticket);

struct StreamRequest {
  std::shared_ptr<Ticket> ticket;
  wire::Payloads payloads;
};

// Admits, unpacks and parses a request that has arrived on a stream. After INVALID_ARGUMENT the
// stream cannot go on. With any other error `request` still gets its id, to answer to.
absl::StatusOr<StreamRequest> AdmitOnStream(Service& service, const Call& call, Incoming& message,
                                            google::protobuf::Message& request);

struct JobOptions {
  double timeout_seconds = 0;  // Beside the call's deadline. 0: none.
  bool chunked = false;
  absl::string_view message_id = {};  // For the log.
  ModelPtr model = {};                // If the front end has found it already.
};

// Service::Prepare, for a job that is wanted only as long as its origin says. It lacks only its
// `done`.
absl::StatusOr<PreparedJob> PrepareFor(Service& service, Origin origin, Ticket& ticket,
                                       wire::WireRequest request, const JobOptions& options = {});

// Ends the call with `response`.
absl::Status Reply(Call& call, const google::protobuf::Message& response,
                   const wire::Payloads& payloads = {});

// Ends the call later: with an error, or else with a response that has no fields.
std::function<void(absl::Status)> EmptyReplyTo(Call& call);

// If it gives an error, the call ends with that. If not, it has seen to the answer.
using MessageHandler =
    std::function<absl::Status(const std::shared_ptr<Call>&, const grpc::ByteBuffer&)>;
using WorkHandler =
    std::function<absl::Status(const std::shared_ptr<Call>&, const grpc::ByteBuffer&, Ticket&)>;

// Reads a call's first message and hands it on. For small calls that must work under any load.
Handler OnMessage(MessageHandler handler);

// The same for calls that bring work: each is admitted before its message is read, and holds its
// ticket until it is over.
Handler OnWork(Service& service, WorkHandler handler);

}  // namespace opserve
