// One call of the client's, through all its attempts: its deadline, cancellation and back-off.
#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "client/lib/event_loop.h"
#include "client/lib/transport.h"
#include "opserve/request.h"
#include "wire/payload.h"

namespace google::protobuf {
class Message;
}

namespace opserve::client_internal {

// Its coroutines run one at a time. They take references, which must last while they are awaited.
class Call {
 public:
  // `owner` cancels it too.
  Call(Transport& transport, EventLoop& loop, const CallOptions& options,
       std::stop_token owner = {});

  Transport& transport() const { return transport_; }
  EventLoop& loop() const { return loop_; }
  Clock::duration time_left() const { return deadline_ - Clock::now(); }

  // CANCELLED or DEADLINE_EXCEEDED if the call should go no further.
  absl::Status Interruption() const;

  // The context of one attempt. It has the call's deadline, and is cancelled with it.
  class Attempt {
   public:
    explicit Attempt(const Call& call);
    grpc::ClientContext& context() { return context_; }
    absl::Status Conclude(const grpc::Status& status) const;

   private:
    struct Cancel {
      grpc::ClientContext* context;
      void operator()() const { context->TryCancel(); }
    };

    const Call& call_;
    grpc::ClientContext context_;
    std::stop_callback<Cancel> by_caller_;
    std::stop_callback<Cancel> by_owner_;
  };

  // One attempt at a unary RPC. Gives the payloads of `response`.
  Task<absl::StatusOr<wire::Payloads>> TryUnary(const std::string& method,
                                                const google::protobuf::Message& request,
                                                const wire::Payloads& payloads,
                                                google::protobuf::Message& response);

  // A unary RPC with its retries, whose response has no `bytes` field.
  Task<absl::Status> Unary(std::string method, const google::protobuf::Message& request,
                           google::protobuf::Message& response,
                           const wire::Payloads* payloads = nullptr);

  // If `error` may pass in time, pauses and gives OK. Otherwise gives the call's final error.
  Task<absl::Status> BackOff(absl::Status error);

 private:
  std::optional<Clock::duration> PauseAfter(const absl::Status& error);
  bool cancelled() const { return caller_.stop_requested() || owner_.stop_requested(); }

  Transport& transport_;
  EventLoop& loop_;
  const Clock::time_point deadline_;
  const std::stop_token caller_;
  const std::stop_token owner_;
  const bool retry_;
  int pauses_ = 0;
  int device_failures_ = 0;
  std::optional<Clock::time_point> away_since_;
};

// The error for an answer that breaks the API's rules.
absl::Status BadAnswer(const absl::Status& cause);

}  // namespace opserve::client_internal
