// One gRPC call on a completion queue, as raw messages in both directions.
#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/async_stream.h>
#include <grpcpp/support/byte_buffer.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>

#include "absl/status/status.h"
#include "server/caller.h"
#include "server/rpc/incoming.h"
#include "server/rpc/stall_timer.h"

namespace opserve {

class Monitor;
class Traffic;

// Each pending operation holds the call, so it lives just as long as anything can happen to it.
// Any thread may start an operation, but at most one read and one write may be pending, and Reply
// or Finish counts as the last write. Callbacks run on the server's threads.
class Call : public std::enable_shared_from_this<Call> {
 public:
  // What the completion queue carries. The thread that takes one from it runs and deletes it.
  using Tag = std::function<void(bool ok)>;

  explicit Call(Traffic& traffic) : traffic_(traffic) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  // Gives no message if the caller has sent its last, has gone, or has lost its token.
  void Read(std::function<void(Incoming* message)> then);

  // Reads a message that the caller owes, while no write is pending. If the caller stalls, the call
  // ends and `then` is never called. With `in_turn`, it first waits until --max_reads allows it.
  void Receive(bool in_turn, std::function<void(Incoming* message)> then);

  // Counts the call towards --max_streams for as long as it lives.
  absl::Status OpenStream();

  // `more` says that another write follows at once, so the two may share a system call.
  void Write(const grpc::ByteBuffer& message, bool more, std::function<void(bool sent)> then);

  // Sends `message` and ends the call.
  void Reply(const grpc::ByteBuffer& message);

  // An error takes its reason along, in trailers.
  void Finish(absl::Status status);

  // Keeps `share` until the call is over. Only before the first write.
  void Hold(std::shared_ptr<const void> share) { held_ = std::move(share); }

  // Turns true when the call is over, which before Finish means that it was cancelled.
  std::shared_ptr<const std::atomic<bool>> over() { return {shared_from_this(), &over_}; }

  std::chrono::steady_clock::time_point deadline() const;
  const Caller& caller() const { return caller_; }
  std::shared_ptr<const grpc::AuthContext> auth_context() const { return context_.auth_context(); }

  // The first value that the caller sent for `key`, or else empty.
  absl::string_view metadata(const char* key) const;

  // Who has proved to make the call. Once `withdrawn` turns true, no more of it is read.
  void SetIdentity(std::string identity, std::shared_ptr<const std::atomic<bool>> withdrawn);

  void AllowControl() { caller_.may_control = true; }

  // From now on, an error that ends the call before any answer counts as a failed request.
  void ReportTo(Monitor& monitor) { monitor_ = &monitor; }

 private:
  friend class RpcServer;
  friend class Traffic;

  // Notes what the headers say. `path` must outlive the call.
  void Begin(absl::string_view path);

  // Counts a tick. After more than `ticks`, a Receive ends the call with `error`, and a write
  // cancels it.
  void EndIfStalled(int64_t ticks, const absl::Status& error);
  size_t caller_hash() const { return std::hash<std::string>()(caller_.id); }

  Traffic& traffic_;
  std::shared_ptr<const void> alive_;  // The server waits for the last of these before it stops.
  grpc::ServerContext context_;
  grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, Incoming> stream_{&context_};
  absl::string_view path_;
  std::string peer_;  // gRPC forgets it when the call is cancelled.
  Caller caller_;
  std::shared_ptr<const std::atomic<bool>> withdrawn_;  // May be null.
  std::atomic<bool> cut_off_ = false;                   // A message was dropped for that.
  Monitor* monitor_ = nullptr;
  Incoming incoming_;
  StallTimer receiving_;
  StallTimer writing_;
  bool is_stream_ = false;
  bool has_written_ = false;
  std::atomic<bool> over_ = false;
  std::shared_ptr<const void> held_;
};

}  // namespace opserve
