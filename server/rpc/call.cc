#include "server/rpc/call.h"

#include <grpc/grpc_security.h>

#include <utility>

#include "absl/hash/hash.h"
#include "absl/strings/str_cat.h"
#include "core/printable.h"
#include "server/metrics/monitor.h"
#include "server/rpc/address.h"
#include "server/rpc/traffic.h"
#include "wire/credentials.h"
#include "wire/errors.h"

namespace opserve {
namespace {

// The peer's address. Over a Unix socket all peers have the same, but gRPC keeps one security
// context for each connection, even with no TLS.
std::string ConnectionOf(grpc::ServerContext& context, const std::string& peer) {
  if (!peer.starts_with("unix")) return peer;
  grpc_auth_context* const security = grpc_call_auth_context(context.c_call());
  const size_t connection = absl::HashOf(security);
  grpc_auth_context_release(security);
  return absl::StrCat("unix:", absl::Hex(connection));
}

}  // namespace

Call::~Call() {
  if (is_stream_) traffic_.CloseStream(caller_hash());
  traffic_.Forget(*this);
}

void Call::Begin(absl::string_view path) {
  const auto printable = [&](const char* key) {
    const absl::string_view value = metadata(key);
    return value.empty() ? std::string() : Printable(value);
  };
  path_ = path;
  peer_ = context_.peer();
  caller_.id = ConnectionOf(context_, peer_);
  caller_.local = IsLocalPeer(caller_.id);
  caller_.request_id = printable(wire::kRequestIdKey);
  caller_.traceparent = printable(wire::kTraceparentKey);
}

void Call::Read(std::function<void(Incoming*)> then) {
  stream_.Read(&incoming_, new Tag([self = shared_from_this(), then = std::move(then)](bool ok) {
    Incoming message;
    message.Swap(self->incoming_);  // So that `then` can start the next read at once.
    if (ok && self->withdrawn_ && *self->withdrawn_) self->cut_off_ = true;
    then(ok && !self->cut_off_ ? &message : nullptr);
  }));
}

void Call::Receive(bool in_turn, std::function<void(Incoming*)> then) {
  auto start = [self = shared_from_this(), in_turn, then = std::move(then)]() mutable {
    self->receiving_.Start();
    self->Read([&call = *self, in_turn, then = std::move(then)](Incoming* message) {
      const bool in_time = call.receiving_.Stop();
      if (in_turn) call.traffic_.EndRead(call.caller_hash());
      if (in_time) then(message);
    });
  };
  if (!in_turn) return start();
  traffic_.BeginRead(caller_hash(), std::move(start));
}

absl::Status Call::OpenStream() {
  absl::Status opened = traffic_.OpenStream(caller_hash());
  is_stream_ = opened.ok();
  return opened;
}

void Call::EndIfStalled(int64_t ticks, const absl::Status& error) {
  if (receiving_.Tick(ticks)) Finish(error);
  if (writing_.Tick(ticks)) context_.TryCancel();  // No status could pass the unsent message.
}

void Call::Write(const grpc::ByteBuffer& message, bool more, std::function<void(bool)> then) {
  grpc::WriteOptions options;
  // The first write carries the headers, and completes only once those have really been sent.
  if (std::exchange(has_written_, true) && more) options.set_buffer_hint();
  writing_.Start();
  stream_.Write(message, options,
                new Tag([self = shared_from_this(), then = std::move(then)](bool ok) {
                  self->writing_.Stop();
                  then(ok);
                }));
}

void Call::Reply(const grpc::ByteBuffer& message) {
  writing_.Start();
  stream_.WriteAndFinish(message, {}, grpc::Status::OK,
                         new Tag([self = shared_from_this()](bool) { self->writing_.Stop(); }));
}

void Call::Finish(absl::Status status) {
  // Clients retry this, with the token that they have by then.
  if (cut_off_) status = absl::UnavailableError("the call's token has been withdrawn");
  if (monitor_ != nullptr && !status.ok() && !has_written_) {
    monitor_->Record(Monitor::LabelOfMethod(path_), caller_, status);
  }
  for (const auto& [key, value] : wire::TrailersOf(status))
    context_.AddTrailingMetadata(key, value);
  writing_.Start();
  stream_.Finish({static_cast<grpc::StatusCode>(status.code()), std::string(status.message())},
                 new Tag([self = shared_from_this()](bool) { self->writing_.Stop(); }));
}

absl::string_view Call::metadata(const char* key) const {
  const auto [first, end] = context_.client_metadata().equal_range(key);
  return first == end ? "" : absl::string_view(first->second.data(), first->second.size());
}

void Call::SetIdentity(std::string identity, std::shared_ptr<const std::atomic<bool>> withdrawn) {
  caller_.id = std::move(identity);
  withdrawn_ = std::move(withdrawn);
}

std::chrono::steady_clock::time_point Call::deadline() const {
  constexpr auto kNever = std::chrono::hours(24 * 365);
  const auto left = context_.deadline() - std::chrono::system_clock::now();
  return left < kNever ? std::chrono::steady_clock::now() + left
                       : std::chrono::steady_clock::time_point::max();
}

}  // namespace opserve
