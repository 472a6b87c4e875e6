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

absl::Status CheckMessageSize(const grpc::ByteBuffer& message, const Limits& limits);

// Ends the call with `response`.
absl::Status Reply(Call& call, const google::protobuf::Message& response,
                   const wire::Payloads& payloads = {});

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
