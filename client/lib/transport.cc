#include "client/lib/transport.h"

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/match.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "wire/errors.h"
#include "wire/methods.h"

namespace opserve::client_internal {
namespace {

constexpr absl::string_view kMayStillRunKey = "opserve/may_still_run";

absl::Status WithMayStillRun(absl::Status error) {
  error.SetPayload(kMayStillRunKey, absl::Cord());
  return error;
}

// Whether gRPC's own error shows that the server is not working on the RPC.
bool IsOver(const absl::Status& error, bool many_requests) {
  // A server cancels a single call only if it has finished it, or exits without taking it. But it
  // cancels a stream that is not being read, even while its requests run.
  if (absl::IsCancelled(error)) return !many_requests;
  // gRPC has no codes for a connection that was never made, or that the other end has closed.
  const auto says = [&](const char* words) { return absl::StrContains(error.message(), words); };
  return says("failed to connect") || says("Socket closed") || says("Connection reset") ||
         says("Broken pipe");
}

// gRPC nests its causes, and the innermost, like "Connection refused", is the one that helps.
std::string InnermostCause(const std::string& message) {
  const size_t colon = message.rfind(": ");
  return Printable(colon == std::string::npos ? message : message.substr(colon + 2));
}

// A server that refuses a handshake does not say why, so this names the usual reasons.
const char* Advice(const std::string& message, bool tls, bool answered) {
  const auto says = [&](const char* words) { return absl::StrContains(message, words); };
  if (says("not in peer certificate")) return "tls_server_name sets the name to expect";
  if (tls && (says("andshake") || says("SSL"))) {
    return "does the server use TLS, with a valid certificate from tls_ca?";
  }
  if (answered || !(says("closed") || says("reset") || says("Broken pipe") || says("TSI_"))) {
    return "is opserved running there?";
  }
  return tls ? "does the server need a client certificate, or another one (tls_cert)?"
             : "does the server need TLS (tls or tls_ca)?";
}

}  // namespace

absl::StatusOr<std::shared_ptr<Transport>> Transport::Create(std::string address,
                                                             ClientOptions options) {
  ASSIGN_OR_RETURN(std::vector<Address> addresses, Address::ParseAll(address));
  if (options.resolve_interval.count() <= 0 || options.health_interval.count() <= 0) {
    return Invalid("resolve_interval and health_interval must be above 0");
  }
  std::shared_ptr<Transport> self(new Transport(std::move(address), std::move(options)));
  RETURN_IF_ERROR(self->credentials_.Load());
  self->balancer_.emplace(std::move(addresses), self->credentials_, self->options_);
  return self;
}

Exchange::Exchange(Transport& transport, std::shared_ptr<Replica> replica,
                   const std::map<std::string, std::string>& metadata)
    : transport_(transport),
      replica_(std::move(replica)),
      connection_(replica_->Connect(transport.credentials_, transport.options_)),
      on_abandoned_(connection_.abandoned, Cancel{&context_}) {
  transport.credentials_.Sign(context_);
  for (const auto& [key, value] : metadata) context_.AddMetadata(absl::AsciiStrToLower(key), value);
  for (const auto& [key, value] : transport.options_.metadata) {
    if (!metadata.contains(key)) context_.AddMetadata(absl::AsciiStrToLower(key), value);
  }
}

Exchange::UnaryRpc Exchange::PrepareUnary(const std::string& method,
                                          const grpc::ByteBuffer& request,
                                          grpc::CompletionQueue* queue) {
  return grpc::GenericStub(connection_.channel).PrepareUnaryCall(&context_, method, request, queue);
}

Exchange::StreamRpc Exchange::PrepareStream(const std::string& method,
                                            grpc::CompletionQueue* queue) {
  many_requests_ = method == wire::kRunStream;
  return grpc::GenericStub(connection_.channel).PrepareCall(&context_, method, queue);
}

absl::Status Exchange::Conclude(const grpc::Status& status) const {
  if (status.ok()) {
    transport_.reached_ = replica_->answered = true;
    return absl::OkStatus();
  }
  const absl::Status error(static_cast<absl::StatusCode>(status.error_code()),
                           status.error_message());
  const auto& trailers = context_.GetServerTrailingMetadata();
  if (const auto found = trailers.find(wire::kErrorTrailer); found != trailers.end()) {
    transport_.reached_ = replica_->answered = true;
    return wire::WithErrorTrailer(error, {found->second.data(), found->second.size()});
  }
  // With no trailer, the error is gRPC's own.
  const Endpoint& endpoint = replica_->endpoint();
  std::string place = Printable(endpoint.target);
  if (!endpoint.host.empty() && endpoint.host != "localhost") {
    absl::StrAppend(&place, " of ", Printable(endpoint.host));
  }
  switch (error.code()) {
    case absl::StatusCode::kResourceExhausted:  // Also when gRPC resets a call to free memory.
      return WithMayStillRun(wire::MessageTooLarge(error.message()));
    case absl::StatusCode::kUnavailable:
    case absl::StatusCode::kCancelled: {  // By a server that exits, unless Call knows better.
      if (connection_.abandoned.stop_requested()) {
        return WithMayStillRun(absl::UnavailableError(
            absl::StrCat("the server at ", place, " has stopped answering")));
      }
      const absl::Status lost = absl::UnavailableError(absl::StrCat(
          "cannot reach a server at ", place, " (", InnermostCause(status.error_message()), "); ",
          Advice(status.error_message(), transport_.credentials_.tls(), replica_->answered)));
      return IsOver(error, many_requests_) ? lost : WithMayStillRun(lost);
    }
    case absl::StatusCode::kDeadlineExceeded:
      return absl::DeadlineExceededError(
          absl::StrCat("the deadline passed with no answer from ", place));
    default:
      return WithContext(place, error);
  }
}

bool MayStillRun(const absl::Status& error) {
  return error.GetPayload(kMayStillRunKey).has_value() || ReasonOf(error) == Reason::kDeviceFailed;
}

}  // namespace opserve::client_internal
