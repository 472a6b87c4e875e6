#include "client/lib/replica.h"

#include <grpcpp/create_channel.h>

#include <utility>

namespace opserve::client_internal {
namespace {

grpc::ChannelArguments ArgumentsFor(const Endpoint& endpoint, const std::string& host, bool tls) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Retries are ours, and gRPC's would keep every message until its answer.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A trailer lists every missing tensor.
  arguments.SetInt(GRPC_ARG_MAX_METADATA_SIZE, 1 << 20);
  // Despite its name, this is the time that an attempt to connect may take.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5000);
  if (endpoint.local || !endpoint.use_proxy) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  if (endpoint.local) {
    // With a small fixed window, a large result is read as it is written, while it is in the cache.
    arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    arguments.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 1 << 20);
    arguments.SetInt(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 4 << 20);
  }
  if (!host.empty()) {
    arguments.SetString(tls ? GRPC_SSL_TARGET_NAME_OVERRIDE_ARG : GRPC_ARG_DEFAULT_AUTHORITY, host);
  }
  return arguments;
}

}  // namespace

Replica::Connection Replica::Connect(Credentials& credentials, const ClientOptions& options) {
  const std::lock_guard lock(mutex_);
  // After a failure gRPC refuses calls until its own back-off ends. A new channel tries at once.
  if (!channel_ || channel_->GetState(false) == GRPC_CHANNEL_TRANSIENT_FAILURE) {
    const std::string& host =
        options.tls_server_name.empty() ? endpoint_.host : options.tls_server_name;
    channel_ = grpc::CreateCustomChannel(endpoint_.target, credentials.ForNewConnection(),
                                         ArgumentsFor(endpoint_, host, credentials.tls()));
  }
  return {channel_, abandon_.get_token()};
}

void Replica::Abandon() {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<grpc::Channel> channel = std::exchange(channel_, nullptr);
  std::stop_source abandon = std::exchange(abandon_, {});
  lock.unlock();
  abandon.request_stop();
}

}  // namespace opserve::client_internal
