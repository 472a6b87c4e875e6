#include "opserve/stream.h"

#include "client/lib/run.h"
#include "client/lib/stream_impl.h"

namespace opserve {

using client_internal::Background;

Stream::Impl::Impl(std::shared_ptr<client_internal::Transport> transport,
                   std::shared_ptr<Background> background, StreamOptions options)
    : transport_(std::move(transport)),
      background_(std::move(background)),
      options_(options),
      route_(*background_, stop_.get_token()),
      on_client_closing_(background_->closing(), [this] { Cancel(); }) {}

Stream::Impl::~Impl() {
  Cancel();
  std::unique_lock lock(mutex_);
  answered_.wait(lock, [&] { return in_flight_ == 0; });
}

void Stream::Impl::Cancel() {
  Close();
  stop_.request_stop();
}

void Stream::Impl::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  room_.notify_all();
  answered_.notify_all();
}

absl::StatusOr<uint64_t> Stream::Impl::Send(Request request, const CallOptions& call) {
  Background::Pass pass = background_->Enter();
  std::unique_lock lock(mutex_);
  room_.wait(lock, [&] { return closed_ || in_flight_ < options_.max_in_flight; });
  if (closed_ || pass == nullptr) return absl::FailedPreconditionError("the stream is closed");
  ++in_flight_;
  const uint64_t id = next_id_++;
  lock.unlock();
  client_internal::PerformAsync(
      std::move(pass), *transport_, client_internal::OutgoingRequest(std::move(request)), call,
      stop_.get_token(),
      [this, id](absl::StatusOr<Response> response) { Finish(id, std::move(response)); }, &route_);
  return id;
}

void Stream::Impl::Finish(uint64_t id, absl::StatusOr<Response> response) {
  // Notifies under the lock, since the destructor may be waiting for just this.
  const std::lock_guard lock(mutex_);
  answers_.push_back({id, std::move(response)});
  --in_flight_;
  room_.notify_one();
  answered_.notify_all();
}

std::optional<Answer> Stream::Impl::Receive() {
  std::unique_lock lock(mutex_);
  answered_.wait(lock, [&] { return !answers_.empty() || (closed_ && in_flight_ == 0); });
  std::optional<Answer> answer;
  if (!answers_.empty()) {
    answer.emplace(std::move(answers_.front()));
    answers_.pop_front();
  }
  return answer;
}

Stream::Stream(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Stream::Stream(Stream&&) noexcept = default;
Stream& Stream::operator=(Stream&&) noexcept = default;
Stream::~Stream() = default;

absl::StatusOr<uint64_t> Stream::Send(Request request, const CallOptions& call) {
  return impl_->Send(std::move(request), call);
}

std::optional<Answer> Stream::Receive() { return impl_->Receive(); }

void Stream::Close() { impl_->Close(); }

}  // namespace opserve
