#include "server/metrics/tracer.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>

#include <cmath>

#include "server/log.h"

namespace opserve {
namespace {

// A message of the most requests stays under the 4 MiB that collectors take.
constexpr size_t kRequestsToSend = 512;
constexpr size_t kMostRequests = 4 * kRequestsToSend;
constexpr std::chrono::milliseconds kSendInterval(500);
constexpr std::chrono::seconds kSendTimeout(2);

std::shared_ptr<grpc::Channel> ChannelTo(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2000);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

}  // namespace

Tracer::Tracer(const TraceOptions& options)
    : options_(options),
      channel_(ChannelTo(options.address)),
      thread_([this](const std::stop_token& stop) { Work(stop); }) {}

std::optional<TraceParent> Tracer::Sample(absl::string_view traceparent) {
  if (std::optional<TraceParent> parent = ParseTraceparent(traceparent)) {
    return parent->sampled ? parent : std::nullopt;
  }
  const auto number = static_cast<double>(without_parent_++);
  if (std::ceil(number * options_.share) == std::ceil((number + 1) * options_.share))
    return std::nullopt;
  return TraceParent();
}

void Tracer::Add(TracedRequest request) {
  const std::lock_guard lock(mutex_);
  if (waiting_.size() < kMostRequests) waiting_.push_back(std::move(request));
  if (waiting_.size() == kRequestsToSend) filled_.notify_one();
}

void Tracer::Work(const std::stop_token& stop) {
  bool failing = false;
  for (bool last = false; !last;) {
    std::unique_lock lock(mutex_);
    filled_.wait_for(lock, stop, kSendInterval,
                     [this] { return waiting_.size() >= kRequestsToSend; });
    last = stop.stop_requested();
    const std::vector<TracedRequest> requests = std::exchange(waiting_, {});
    lock.unlock();
    if (requests.empty()) continue;
    const absl::Status sent = Export(requests);
    if (!std::exchange(failing, !sent.ok()) && failing) {
      Log(LogLevel::kWarning, "dropping spans until --otlp=", options_.address,
          " takes them over gRPC: ", sent.message());
    }
  }
}

absl::Status Tracer::Export(const std::vector<TracedRequest>& requests) const {
  const grpc::Slice message(EncodeSpans(requests));
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kSendTimeout);
  grpc::CompletionQueue queue;
  grpc::ByteBuffer answer;
  grpc::Status status;
  const auto call = grpc::GenericStub(channel_).PrepareUnaryCall(
      &context, "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
      grpc::ByteBuffer(&message, 1), &queue);
  call->StartCall();
  call->Finish(&answer, &status, &status);
  void* tag = nullptr;
  bool ok = false;
  queue.Next(&tag, &ok);
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

}  // namespace opserve
