#include "client/lib/transport.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "wire/errors.h"

namespace opserve::client_internal {
namespace {

bool IsUnix(const std::string& address) {
  return absl::StartsWith(address, "unix:") || absl::StartsWith(address, "unix-abstract:");
}

bool IsLocal(const std::string& address) {
  return IsUnix(address) || absl::StartsWith(address, "127.") ||
         absl::StartsWith(address, "localhost:") || absl::StartsWith(address, "[::1]:");
}

grpc::ChannelArguments ArgumentsFor(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Retries are ours, and gRPC's would keep every message until its answer.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A trailer lists every missing tensor.
  arguments.SetInt(GRPC_ARG_MAX_METADATA_SIZE, 1 << 20);
  // Despite its name, this is the time that an attempt to connect may take.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5000);
  if (IsLocal(address)) {
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    // With a small fixed window, a large result is read as it is written, while it is in the cache.
    arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    arguments.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 1 << 20);
    arguments.SetInt(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 4 << 20);
  }
  return arguments;
}

// gRPC nests its causes, and the innermost, like "Connection refused", is the one that helps.
std::string InnermostCause(const std::string& message) {
  const size_t colon = message.rfind(": ");
  return Printable(colon == std::string::npos ? message : message.substr(colon + 2));
}

}  // namespace

absl::Status CheckAddress(const std::string& address) {
  const size_t colon = address.rfind(':');
  if (IsUnix(address) && colon + 1 < address.size()) return absl::OkStatus();
  int port = 0;
  const bool has_port = colon != std::string::npos && colon > 0 &&
                        absl::SimpleAtoi(address.substr(colon + 1), &port) && port > 0 &&
                        port <= 65535;
  const bool is_url = absl::StrContains(address, "://") && !absl::StartsWith(address, "dns:");
  if (has_port && !is_url) return absl::OkStatus();
  return Invalid("the server's address is \"", Printable(address),
                 "\", but must be HOST:PORT or unix:PATH");
}

std::shared_ptr<grpc::Channel> Transport::Channel() {
  const std::lock_guard lock(mutex_);
  // After a failure gRPC refuses calls until its own back-off ends. A new channel tries at once.
  if (!channel_ || channel_->GetState(false) == GRPC_CHANNEL_TRANSIENT_FAILURE) {
    channel_ = grpc::CreateCustomChannel(address_, grpc::InsecureChannelCredentials(),
                                         ArgumentsFor(address_));
  }
  return channel_;
}

Transport::UnaryRpc Transport::PrepareUnary(grpc::ClientContext& context, const std::string& method,
                                            const grpc::ByteBuffer& request,
                                            grpc::CompletionQueue* queue) {
  return grpc::GenericStub(Channel()).PrepareUnaryCall(&context, method, request, queue);
}

Transport::StreamRpc Transport::PrepareStream(grpc::ClientContext& context,
                                              const std::string& method,
                                              grpc::CompletionQueue* queue) {
  return grpc::GenericStub(Channel()).PrepareCall(&context, method, queue);
}

absl::Status Transport::Conclude(const grpc::Status& status, const grpc::ClientContext& context) {
  if (status.ok()) {
    reached_ = true;
    return absl::OkStatus();
  }
  const absl::Status error(static_cast<absl::StatusCode>(status.error_code()),
                           status.error_message());
  const auto& trailers = context.GetServerTrailingMetadata();
  if (const auto found = trailers.find(wire::kErrorTrailer); found != trailers.end()) {
    reached_ = true;
    return wire::WithErrorTrailer(error, {found->second.data(), found->second.size()});
  }
  // With no trailer, the error is gRPC's own.
  switch (error.code()) {
    case absl::StatusCode::kResourceExhausted:
      return wire::MessageTooLarge(error.message());
    case absl::StatusCode::kUnavailable:
    case absl::StatusCode::kCancelled:  // By a server that exits. Call knows if it was the caller.
      return absl::UnavailableError(absl::StrCat("cannot reach a server at ", Printable(address_),
                                                 " (", InnermostCause(status.error_message()),
                                                 "); is opserved running there?"));
    case absl::StatusCode::kDeadlineExceeded:
      return absl::DeadlineExceededError(
          absl::StrCat("the deadline passed with no answer from ", Printable(address_)));
    default:
      return WithContext(Printable(address_), error);
  }
}

}  // namespace opserve::client_internal
