// What a Stream holds: the answers that wait for its caller, and the count that holds back Send.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "client/lib/stream_link.h"
#include "opserve/stream.h"

namespace opserve {

class Stream::Impl {
 public:
  Impl(std::shared_ptr<client_internal::Transport> transport,
       std::shared_ptr<client_internal::Background> background, StreamOptions options);
  ~Impl();

  absl::StatusOr<uint64_t> Send(Request request, const CallOptions& call);
  std::optional<Answer> Receive();
  void Close();

 private:
  void Cancel();
  void Finish(uint64_t id, absl::StatusOr<Response> response);

  const std::shared_ptr<client_internal::Transport> transport_;
  const std::shared_ptr<client_internal::Background> background_;
  const StreamOptions options_;
  std::stop_source stop_;
  client_internal::StreamRoute route_;

  std::mutex mutex_;  // Guards the members down to `closed_`.
  std::condition_variable room_;
  std::condition_variable answered_;
  std::deque<Answer> answers_;
  uint64_t next_id_ = 0;
  int in_flight_ = 0;
  bool closed_ = false;

  std::stop_callback<std::function<void()>> on_client_closing_;  // Last, since it uses the others.
};

}  // namespace opserve
