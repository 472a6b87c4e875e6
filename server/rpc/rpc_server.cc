#include "server/rpc/rpc_server.h"

#include <grpcpp/impl/rpc_service_method.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "opserve/errors.h"
#include "server/rpc/address.h"
#include "server/rpc/authenticator.h"
#include "server/rpc/call.h"
#include "server/rpc/pollers.h"
#include "server/rpc/reflection.h"

namespace opserve {
namespace {

// Time for the last answers to leave, and for callers to close their connections.
constexpr std::chrono::milliseconds kCloseTimeout(200);

void Configure(grpc::ServerBuilder& builder, const Limits& limits) {
  // Nothing else stops a message that is far too large before all of it has been buffered.
  const int64_t quota = std::max(limits.max_transport_bytes, 4 * limits.max_message_bytes);
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(quota));
  // The streams of a host that has vanished would otherwise stay for two hours.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 120'000);
  // A second server on the port must fail, not take half of the calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // gRPC would check its own limit no sooner than the handlers check theirs, which names its flag.
  builder.SetMaxReceiveMessageSize(-1);
  // gRPC would inflate a message beyond any limit. Incoming does it within them.
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  // Probing grows the windows until unread messages are buffered whole. This window is fixed.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 1 << 20);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 4 << 20);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_WRITE_BUFFER_SIZE, 512 << 10);
}

void AllowPings(grpc::ServerBuilder& builder, const RpcOptions& options) {
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             options.min_ping_seconds * 1000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, int{options.idle_pings});
}

}  // namespace

int ThreadsOf(const RpcOptions& options) {
  if (options.threads > 0) return options.threads;
  return std::clamp(static_cast<int>(std::thread::hardware_concurrency()) / 2, 2, 16);
}

// Every method is a two-way stream to gRPC, so that even a unary call is seen before its message.
class RpcServer::RawService : public grpc::Service {
 public:
  explicit RawService(MethodTable table) : table_(std::move(table)) {
    for (const Method& method : table_) {
      AddMethod(new grpc::internal::RpcServiceMethod(
          method.path.c_str(), grpc::internal::RpcMethod::BIDI_STREAMING, nullptr));
    }
    for (int i = 0; i < size(); ++i) MarkMethodRaw(i);
  }

  int size() const { return static_cast<int>(table_.size()); }
  const Method& method(int index) const { return table_[index]; }
  using grpc::Service::RequestAsyncBidiStreaming;

 private:
  const MethodTable table_;
};

RpcServer::RpcServer(const std::string& listen, const Limits& limits,
                     const Authenticator& authenticator, Monitor& monitor)
    : authenticator_(authenticator), monitor_(monitor), traffic_(limits, listen) {}

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(const RpcOptions& options,
                                                            const Limits& limits,
                                                            const Authenticator& authenticator,
                                                            Monitor& monitor,
                                                            std::vector<MethodTable> services) {
  const std::string context = absl::StrCat("cannot listen on ", options.listen);
  if (const absl::Status valid = CheckListenAddress(options.listen); !valid.ok()) {
    return WithContext(context, valid);
  }
  std::unique_ptr<RpcServer> self(new RpcServer(options.listen, limits, authenticator, monitor));
  services.push_back(Reflection(services));
  grpc::ServerBuilder builder;
  Configure(builder, limits);
  AllowPings(builder, options);
  int port = 0;
  builder.AddListeningPort(options.listen, authenticator.credentials(), &port);
  for (MethodTable& table : services) {
    self->services_.push_back(std::make_unique<RawService>(std::move(table)));
    builder.RegisterService(self->services_.back().get());
  }
  // One queue for all threads, so that no call waits behind another's large copy.
  self->queue_ = builder.AddCompletionQueue();
  self->server_ = builder.BuildAndStart();
  if (!self->server_) {
    return absl::UnavailableError(absl::StrCat(
        context, ": the address is already in use, or is not open to this process; set --listen"));
  }
  self->address_ = WithPort(options.listen, port);

  const int threads = ThreadsOf(options);
  const std::shared_ptr<std::promise<void>> alive(&self->calls_gone_,
                                                  [](auto* gone) { gone->set_value(); });
  for (int i = 0; i < threads; ++i) {
    for (const std::unique_ptr<RawService>& service : self->services_) {
      for (int method = 0; method < service->size(); ++method)
        self->Accept(*service, method, alive);
    }
  }
  self->pollers_ = std::make_unique<Pollers>(*self->queue_, threads);
  return self;
}

RpcServer::~RpcServer() {
  if (server_) {
    server_->Shutdown(std::chrono::system_clock::now() + kCloseTimeout);
    calls_gone_.get_future().wait();  // An operation on a queue that is shut down would crash.
  }
  queue_->Shutdown();
  if (!pollers_) pollers_ = std::make_unique<Pollers>(*queue_, 1);  // It must be emptied.
  pollers_.reset();
}

void RpcServer::Accept(RawService& service, int method, std::shared_ptr<const void> alive) {
  const auto call = std::make_shared<Call>(traffic_);
  call->alive_ = std::move(alive);
  auto* const over = new Call::Tag([call](bool) { call->over_ = true; });
  call->context_.AsyncNotifyWhenDone(over);
  auto* const arrived = new Call::Tag([this, &service, method, call, over](bool ok) {
    if (!ok) {
      delete over;  // gRPC never delivers it for a call that did not start.
      return;
    }
    Accept(service, method, call->alive_);
    Dispatch(service.method(method), call);
  });
  service.RequestAsyncBidiStreaming(method, &call->context_, &call->stream_, queue_.get(),
                                    queue_.get(), arrived);
}

void RpcServer::Dispatch(const Method& method, const std::shared_ptr<Call>& call) {
  call->Begin(method.path);
  traffic_.Watch(call);
  const absl::Status identified = method.open ? absl::OkStatus() : authenticator_.Identify(*call);
  if (identified.ok()) return method.handler(call);
  call->ReportTo(monitor_);
  call->Finish(identified);
}

}  // namespace opserve
