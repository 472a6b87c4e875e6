// Many requests on one call, which costs less for each than a call of its own.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "opserve/request.h"

namespace opserve {

struct StreamOptions {
  int max_in_flight = 64;  // Send blocks while this many requests are unanswered.
};

struct Answer {
  uint64_t id = 0;  // As Send gave it.
  absl::StatusOr<Response> response;
};

// From Client::OpenStream. Thread-safe. Each request gets one answer, in any order, and has the
// deadline, retries and size that any call has. A failed request leaves the stream open.
class Stream {
 public:
  Stream(Stream&&) noexcept;
  Stream& operator=(Stream&&) noexcept;
  ~Stream();  // Cancels what is unanswered.

  // Gives the request's id, counting from 0. Fails only if the stream or its client is closed.
  absl::StatusOr<uint64_t> Send(Request request, const CallOptions& call = {});

  // Waits for the next answer. Gives nothing once the stream is closed and all are received.
  std::optional<Answer> Receive();

  // Ends the sending. Requests in flight are still answered.
  void Close();

 private:
  friend class Client;
  class Impl;
  explicit Stream(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace opserve
