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

  // The replica of the next attempt. It stays the same until BackOff, so that what one server has
  // asked for, like a stored tensor, goes to that server.
  const std::shared_ptr<Replica>& replica();
  void set_replica(std::shared_ptr<Replica> replica) { replica_ = std::move(replica); }

  // Marks the replica as unhealthy. Gives whether there is another that the call has not tried.
  bool FailOver();

  // An error, such as CANCELLED or DEADLINE_EXCEEDED, if the call should go no further.
  absl::Status Interruption() const;

  // The RPC of one attempt. It has the call's deadline, and is cancelled with it.
  class Attempt {
   public:
    explicit Attempt(Call& call);
    Exchange& exchange() { return exchange_; }
    absl::Status Conclude(const grpc::Status& status) const;

   private:
    const Call& call_;
    const Lease lease_;
    Exchange exchange_;
    std::stop_callback<Exchange::Cancel> by_caller_;
    std::stop_callback<Exchange::Cancel> by_owner_;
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

  // Gives OK if another replica may do, or, after a pause, if `error` may pass in time. Otherwise
  // gives the call's final error.
  Task<absl::Status> BackOff(absl::Status error);

 private:
  bool Leave();  // FailOver, without the mark.
  std::optional<Clock::duration> PauseAfter(const absl::Status& error);
  bool cancelled() const { return caller_.stop_requested() || owner_.stop_requested(); }

  Transport& transport_;
  EventLoop& loop_;
  const Clock::time_point deadline_;
  const std::stop_token caller_;
  const std::stop_token owner_;
  const bool retry_;
  const std::map<std::string, std::string> metadata_;
  const absl::Status valid_;
  std::shared_ptr<Replica> replica_;
  Replicas failed_;  // Those that have failed it, since it last ran out of others.
  int pauses_ = 0;
  int device_failures_ = 0;
  std::optional<Clock::time_point> away_since_;
};

// The error for an answer that breaks the API's rules.
absl::Status BadAnswer(const absl::Status& cause);

}  // namespace opserve::client_internal
