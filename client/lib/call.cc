#include "client/lib/call.h"

#include <algorithm>
#include <random>

#include "core/printable.h"
#include "core/status_macros.h"
#include "wire/errors.h"
#include "wire/framing.h"

namespace opserve::client_internal {
namespace {

using std::chrono::milliseconds;

constexpr int kMostDeviceFailures = 3;

// Bounded, so that nanoseconds::max() serves as "no deadline".
Clock::time_point DeadlineAfter(std::chrono::nanoseconds timeout) {
  return Clock::now() + std::clamp<Clock::duration>(timeout, {}, std::chrono::days(365));
}

// From 1 to 1.5 times `pause`, so that callers who failed together do not return together.
Clock::duration Jitter(Clock::duration pause) {
  std::minstd_rand random(static_cast<uint32_t>(Clock::now().time_since_epoch().count()));
  return pause + pause * static_cast<int>(random() % 512) / 1024;
}

}  // namespace

Call::Call(Transport& transport, EventLoop& loop, const CallOptions& options, std::stop_token owner)
    : transport_(transport),
      loop_(loop),
      deadline_(DeadlineAfter(options.timeout.value_or(transport.options().timeout))),
      caller_(options.stop),
      owner_(std::move(owner)),
      retry_(options.retry.value_or(transport.options().retry)),
      metadata_(options.metadata),
      valid_(CheckMetadata(metadata_)) {}

const std::shared_ptr<Replica>& Call::replica() {
  if (!replica_) replica_ = transport_.balancer().Pick(failed_);
  return replica_;
}

bool Call::FailOver() {
  if (replica_) replica_->healthy = false;
  return Leave();
}

bool Call::Leave() {
  if (!replica_) return false;
  failed_.push_back(std::exchange(replica_, nullptr));
  const auto untried = [&](const auto& other) { return std::ranges::count(failed_, other) == 0; };
  if (std::ranges::any_of(transport_.balancer().All(), untried)) return true;
  failed_.clear();
  return false;
}

absl::Status Call::Interruption() const {
  if (!valid_.ok()) return valid_;
  if (cancelled()) return absl::CancelledError("the call was cancelled");
  if (Clock::now() < deadline_) return absl::OkStatus();
  return absl::DeadlineExceededError(
      absl::StrCat("the deadline passed with no answer from ", Printable(transport_.address())));
}

Call::Attempt::Attempt(Call& call)
    : call_(call),
      lease_(call.replica()),
      exchange_(call.transport_, call.replica(), call.metadata_),
      by_caller_(call.caller_, Exchange::Cancel{&exchange_.context()}),
      by_owner_(call.owner_, Exchange::Cancel{&exchange_.context()}) {
  exchange_.context().set_deadline(std::chrono::system_clock::now() + call.time_left());
}

absl::Status Call::Attempt::Conclude(const grpc::Status& status) const {
  if (!status.ok() && call_.cancelled()) return call_.Interruption();
  absl::Status outcome = exchange_.Conclude(status);
  // A server that sees the deadline pass may reset the call before our own timer fires.
  if (absl::IsUnavailable(outcome) && Clock::now() >= call_.deadline_) return call_.Interruption();
  return outcome;
}

Task<absl::StatusOr<wire::Payloads>> Call::TryUnary(const std::string& method,
                                                    const google::protobuf::Message& request,
                                                    const wire::Payloads& payloads,
                                                    google::protobuf::Message& response) {
  grpc::ByteBuffer buffer;
  absl::Status status = Interruption();
  if (status.ok()) status = wire::Serialize(request, payloads, buffer);
  if (!status.ok()) co_return status;

  Attempt attempt(*this);
  const Exchange::UnaryRpc rpc = attempt.exchange().PrepareUnary(method, buffer, loop_.queue());
  buffer.Clear();
  grpc::Status outcome;
  rpc->StartCall();
  co_await Completion([&](void* tag) { rpc->Finish(&buffer, &outcome, tag); });
  status = attempt.Conclude(outcome);
  if (!status.ok()) co_return status;

  absl::StatusOr<wire::Payloads> received = wire::Parse(buffer, response);
  if (!received.ok()) co_return BadAnswer(received.status());
  co_return received;
}

Task<absl::Status> Call::Unary(std::string method, const google::protobuf::Message& request,
                               google::protobuf::Message& response,
                               const wire::Payloads* payloads) {
  const wire::Payloads none;
  const wire::Payloads& attached = payloads != nullptr ? *payloads : none;
  while (true) {
    const absl::StatusOr<wire::Payloads> result =
        co_await TryUnary(method, request, attached, response);
    if (result.ok()) co_return absl::OkStatus();
    const absl::Status verdict = co_await BackOff(result.status());
    if (!verdict.ok()) co_return verdict;
  }
}

std::optional<Clock::duration> Call::PauseAfter(const absl::Status& error) {
  if (!retry_) return std::nullopt;
  const ClientOptions& options = transport_.options();
  const int doubling = 1 << std::min(pauses_++, 7);
  switch (ReasonOf(error)) {
    case Reason::kQueueFull:
      away_since_.reset();
      return std::max(wire::RetryAfter(error).value_or(milliseconds(0)), milliseconds(doubling));
    case Reason::kDeviceFailed:
      if (++device_failures_ == kMostDeviceFailures) return std::nullopt;
      return milliseconds(4 * doubling);
    case Reason::kNotServing:
      if (!transport_.reached() && !options.wait_for_server) return std::nullopt;
      if (!away_since_) away_since_ = Clock::now();
      if (Clock::now() - *away_since_ >= options.reconnect_timeout) return std::nullopt;
      return milliseconds(4 * doubling);
    default:
      return std::nullopt;
  }
}

Task<absl::Status> Call::BackOff(absl::Status error) {
  if (ReasonOf(error) == Reason::kNotServing) {
    // An address where no server has ever been, like one of a name's two families, is no retry.
    const bool may_move = retry_ || (replica_ && !replica_->answered);
    if (FailOver() && may_move) co_return absl::OkStatus();
  } else {
    Leave();
  }
  const std::optional<Clock::duration> pause = PauseAfter(error);
  if (!pause) co_return error;
  const Clock::time_point end = Clock::now() + Jitter(*pause);
  // The last error tells the caller more than DEADLINE_EXCEEDED would.
  if (end + milliseconds(5) >= deadline_) co_return error;
  // In short steps, to notice a cancellation.
  while (!cancelled() && Clock::now() < end) {
    co_await loop_.Sleep(std::min<Clock::duration>(end - Clock::now(), milliseconds(20)));
  }
  if (cancelled()) co_return Interruption();
  if (Clock::now() >= deadline_) co_return error;
  co_return absl::OkStatus();
}

absl::Status BadAnswer(const absl::Status& cause) {
  return absl::InternalError(absl::StrCat("the server's answer is malformed: ", cause.message()));
}

}  // namespace opserve::client_internal
