// A two-way stream of independent requests, with back-pressure. It knows no message type.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "absl/container/flat_hash_map.h"
#include "server/rpc/call.h"
#include "server/service/service.h"

namespace opserve {

// Thread-safe. It stops reading while too many requests, or too many of their bytes, are without
// an answer that has been sent. So a caller that does not read ends up waiting in its own write.
class RequestStream : public std::enable_shared_from_this<RequestStream> {
 public:
  // Must bring about one Answer or one Abort. Several may run at once. `number` counts from 0.
  using OnRequest =
      std::function<void(const std::shared_ptr<RequestStream>&, Incoming&, int64_t number)>;

  static void Serve(std::shared_ptr<Call> call, const Limits& limits, OnRequest on_request);

  // Counts the bytes of `ticket`, which must not grow any more, until its Answer has been sent.
  void Count(const Ticket& ticket);

  // `ticket` is null, or has been counted.
  void Answer(grpc::ByteBuffer message, std::shared_ptr<Ticket> ticket);

  // For a request that cannot be answered: ends the stream, after the answers to all others.
  void Abort(const absl::Status& error);

  Call& call() const { return *call_; }

 private:
  struct Outgoing {
    grpc::ByteBuffer message;
    std::shared_ptr<Ticket> ticket;
  };

  RequestStream(std::shared_ptr<Call> call, const Limits& limits, OnRequest on_request);

  // Starts whatever can start now, after releasing `lock`.
  void Advance(std::unique_lock<std::mutex> lock);
  void OnRead(Incoming* message);
  void OnWritten(bool sent, int64_t bytes);

  const std::shared_ptr<Call> call_;
  const int64_t max_requests_;
  const int64_t max_bytes_;
  const OnRequest on_request_;

  std::mutex mutex_;  // Guards all below.
  std::deque<Outgoing> outbox_;
  int64_t requests_ = 0;  // Read, and their answers not yet sent.
  int64_t bytes_ = 0;     // Of those requests.
  // What each ticket added to bytes_. A model of several stages charges it more later.
  absl::flat_hash_map<const Ticket*, int64_t> counted_;
  int64_t next_number_ = 0;
  bool reading_ = false;
  bool writing_ = false;
  bool no_more_requests_ = false;
  bool finished_ = false;
  absl::Status status_;
};

}  // namespace opserve
