#include "client/lib/stream_link.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <vector>

#include "core/status_macros.h"
#include "opserve/v1/pipeline.pb.h"
#include "wire/errors.h"
#include "wire/framing.h"
#include "wire/methods.h"

namespace opserve::client_internal {
namespace {

// An attempt that waits for its answer.
struct Waiter {
  const Call* call = nullptr;
  std::coroutine_handle<> coroutine;
  absl::Status status;
  v1::RunResponse response;
  wire::Payloads payloads;
};

absl::Status Encode(uint64_t id, const Call& call, wire::WireRequest request,
                    grpc::ByteBuffer& buffer) {
  RETURN_IF_ERROR(call.Interruption());
  // An attempt that is given up can still be on its way out, so it must own its bytes.
  for (wire::WireTensor& input : request.inputs) {
    auto* payload = std::get_if<wire::Payload>(&input.source);
    if (payload != nullptr && payload->size() >= wire::kCopiedBelow &&
        !std::ranges::all_of(payload->pieces(), [](const Bytes& b) { return !!b.owner(); })) {
      *payload = wire::Payload(payload->Copy());
    }
  }
  v1::RunStreamRequest message;
  message.set_id(id);
  message.set_timeout_seconds(
      std::max(std::chrono::duration<double>(call.time_left()).count(), 1e-6));
  wire::Payloads payloads;
  RETURN_IF_ERROR(wire::EncodeRunRequest(request, *message.mutable_run(), payloads));
  RETURN_IF_ERROR(wire::Serialize(message, payloads, buffer));
  // gRPC may end the whole stream over one such message.
  if (buffer.Length() <= call.transport().message_limit()) return absl::OkStatus();
  return wire::MessageTooLarge("the request passes the server's --max_message_bytes");
}

}  // namespace

// One RunStream call. Three coroutines keep it alive: one reads, one writes while there is
// something to send, and one watches deadlines and cancellations while attempts wait.
class StreamRoute::Link : public std::enable_shared_from_this<Link> {
 public:
  Link(Background::Pass pass, Transport& transport, std::shared_ptr<Replica> replica)
      : pass_(std::move(pass)),
        exchange_(transport, std::move(replica)),
        rpc_(exchange_.PrepareStream(wire::kRunStream, pass_->loop().queue())) {}

  bool ended() {
    const std::lock_guard lock(mutex_);
    return !end_.ok();
  }

  // Resumes the waiter on the loop's thread. False, with its status set, if the call has ended.
  bool Submit(uint64_t id, grpc::ByteBuffer& buffer, Waiter& waiter) {
    const std::shared_ptr<Link> self = shared_from_this();  // The waiter's share may go any time.
    std::unique_lock lock(mutex_);
    waiter.status = end_;
    if (!end_.ok()) return false;
    waiters_[id] = &waiter;
    unsent_[id].Swap(&buffer);
    const bool write = !std::exchange(writing_, true);
    const bool watch = !std::exchange(watching_, true);
    lock.unlock();
    if (write) Write(self);
    if (watch) Watch(self);
    return true;
  }

  Detached Read(std::shared_ptr<Link> self, std::stop_token stop) {
    const auto cancel = [this] { exchange_.context().TryCancel(); };
    const std::stop_callback on_stop(stop, cancel);
    bool ok = co_await Completion([&](void* tag) { rpc_->StartCall(tag); });
    if (ok) Write(self);
    absl::Status status;
    while (ok && status.ok()) {
      grpc::ByteBuffer buffer;
      ok = co_await Completion([&](void* tag) { rpc_->Read(&buffer, tag); });
      if (ok) status = Deliver(buffer);
    }
    if (!status.ok()) cancel();
    grpc::Status outcome;
    co_await Completion([&](void* tag) { rpc_->Finish(&outcome, tag); });
    if (stop.stop_requested()) status.Update(absl::CancelledError("the call was cancelled"));
    status.Update(exchange_.Conclude(outcome));
    status.Update(absl::UnavailableError("the server closed the stream"));
    {
      const std::lock_guard lock(mutex_);
      end_ = status;
    }
    FailWaiters();
  }

 private:
  Detached Write([[maybe_unused]] std::shared_ptr<Link> self) {
    while (true) {
      std::map<uint64_t, grpc::ByteBuffer> batch;
      {
        const std::lock_guard lock(mutex_);
        batch.swap(unsent_);
        writing_ = !batch.empty() && end_.ok();
        if (!writing_) co_return;
      }
      for (; !batch.empty(); batch.erase(batch.begin())) {
        grpc::WriteOptions options;
        if (batch.size() > 1) options.set_buffer_hint();  // One system call for the batch.
        const grpc::ByteBuffer& buffer = batch.begin()->second;
        const bool ok = co_await Completion([&](void* tag) { rpc_->Write(buffer, options, tag); });
        if (!ok) co_return;  // The call is over, and Read says why.
      }
    }
  }

  // A timer for each attempt would cost more than its whole request.
  Detached Watch([[maybe_unused]] std::shared_ptr<Link> self) {
    while (true) {
      co_await pass_->loop().Sleep(std::chrono::milliseconds(10));
      FailWaiters();
      const std::lock_guard lock(mutex_);
      watching_ = !waiters_.empty();
      if (!watching_) co_return;
    }
  }

  absl::Status Deliver(const grpc::ByteBuffer& buffer) {
    v1::RunStreamResponse message;
    absl::StatusOr<wire::Payloads> payloads = wire::Parse(buffer, message);
    if (!payloads.ok()) return BadAnswer(payloads.status());
    std::unique_lock lock(mutex_);
    const auto found = waiters_.extract(message.id());
    lock.unlock();
    if (found.empty()) return absl::OkStatus();  // It was given up.
    Waiter& waiter = *found.mapped();
    if (message.has_error()) waiter.status = wire::DecodeError(message.error());
    waiter.response.Swap(message.mutable_run());
    waiter.payloads = *std::move(payloads);
    waiter.coroutine.resume();
    return absl::OkStatus();
  }

  // Resumes those that are interrupted, or all of them once the call has ended.
  void FailWaiters() {
    std::vector<Waiter*> failed;
    {
      const std::lock_guard lock(mutex_);
      std::erase_if(waiters_, [&](const auto& entry) {
        Waiter& waiter = *entry.second;
        waiter.status = waiter.call->Interruption();
        waiter.status.Update(end_);
        if (waiter.status.ok()) return false;
        failed.push_back(&waiter);
        unsent_.erase(entry.first);
        return true;
      });
    }
    for (Waiter* waiter : failed) waiter->coroutine.resume();
  }

  const Background::Pass pass_;
  Exchange exchange_;
  const Exchange::StreamRpc rpc_;

  std::mutex mutex_;  // Guards what follows.
  std::unordered_map<uint64_t, Waiter*> waiters_;
  std::map<uint64_t, grpc::ByteBuffer> unsent_;
  bool writing_ = true;  // Read starts the first Write, once the call is under way.
  bool watching_ = false;
  absl::Status end_;  // Why the call has ended, if it has.
};

std::shared_ptr<StreamRoute::Link> StreamRoute::OpenLink(Transport& transport,
                                                         const std::shared_ptr<Replica>& replica) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Link> link = links_[replica.get()].lock();
  if (link == nullptr || link->ended()) {
    std::erase_if(links_, [](const auto& entry) { return entry.second.expired(); });
    links_[replica.get()] = link = std::make_shared<Link>(background_.Enter(), transport, replica);
    link->Read(link, stop_);
  }
  return link;
}

Task<absl::StatusOr<Response>> StreamRoute::Try(Call& call, const OutgoingRequest& outgoing,
                                                const wire::WireRequest& request) {
  // NOLINTBEGIN(readability-identifier-naming)
  struct Submission : std::suspend_always {
    Submission(Link& link, uint64_t id, grpc::ByteBuffer& buffer, Waiter& waiter)
        : link(link), id(id), buffer(buffer), waiter(waiter) {}
    bool await_suspend(std::coroutine_handle<> coroutine) {
      waiter.coroutine = coroutine;
      return link.Submit(id, buffer, waiter);
    }
    Link& link;
    uint64_t id;
    grpc::ByteBuffer& buffer;
    Waiter& waiter;
  };
  // NOLINTEND(readability-identifier-naming)

  const uint64_t id = next_id_++;
  grpc::ByteBuffer buffer;
  if (absl::Status status = Encode(id, call, request, buffer); !status.ok()) co_return status;
  Waiter waiter;
  waiter.call = &call;
  const Lease lease(call.replica());
  const std::shared_ptr<Link> link = OpenLink(call.transport(), call.replica());
  co_await Submission(*link, id, buffer, waiter);
  if (!waiter.status.ok()) co_return waiter.status;
  call.replica()->answered = true;
  co_return outgoing.Decode(waiter.response, waiter.payloads, call.transport().blocks());
}

}  // namespace opserve::client_internal
