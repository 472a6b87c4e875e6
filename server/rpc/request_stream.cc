#include "server/rpc/request_stream.h"

#include <algorithm>

namespace opserve {
namespace {

// A stream pauses well before it fills the queue, which others need too.
constexpr int64_t kStreamsThatFillTheQueue = 4;

}  // namespace

RequestStream::RequestStream(std::shared_ptr<Call> call, const Limits& limits, OnRequest on_request)
    : call_(std::move(call)),
      max_requests_(
          std::min(limits.max_stream_requests, Shares::OpenPart(limits.max_queued_requests))),
      max_bytes_(limits.max_queued_bytes / kStreamsThatFillTheQueue),
      on_request_(std::move(on_request)) {}

void RequestStream::Serve(std::shared_ptr<Call> call, const Limits& limits, OnRequest on_request) {
  if (const absl::Status opened = call->OpenStream(); !opened.ok()) return call->Finish(opened);
  const std::shared_ptr<RequestStream> stream(
      new RequestStream(std::move(call), limits, std::move(on_request)));
  stream->Advance(std::unique_lock(stream->mutex_));
}

void RequestStream::Count(const Ticket& ticket) {
  const std::lock_guard lock(mutex_);
  bytes_ += counted_[&ticket] = ticket.bytes();
}

void RequestStream::Answer(grpc::ByteBuffer message, std::shared_ptr<Ticket> ticket) {
  std::unique_lock lock(mutex_);
  outbox_.push_back({{}, std::move(ticket)});
  outbox_.back().message.Swap(&message);
  Advance(std::move(lock));
}

void RequestStream::Abort(const absl::Status& error) {
  std::unique_lock lock(mutex_);
  --requests_;
  no_more_requests_ = true;
  status_.Update(error);
  Advance(std::move(lock));
}

void RequestStream::Advance(std::unique_lock<std::mutex> lock) {
  const bool read =
      !reading_ && !no_more_requests_ && requests_ < max_requests_ && bytes_ <= max_bytes_;
  const bool write = !writing_ && !outbox_.empty();
  const bool finish = no_more_requests_ && requests_ == 0 && !finished_;
  reading_ |= read;
  writing_ |= write;
  finished_ |= finish;
  Outgoing next;
  int64_t bytes = 0;
  if (write) {
    next.message.Swap(&outbox_.front().message);
    next.ticket = std::move(outbox_.front().ticket);
    outbox_.pop_front();
    if (const auto entry = counted_.extract(next.ticket.get())) bytes = entry.mapped();
  }
  const bool more = !outbox_.empty();
  lock.unlock();

  if (write) {
    call_->Write(
        next.message, more,
        [self = shared_from_this(), ticket = std::move(next.ticket), bytes](bool sent) mutable {
          ticket.reset();  // The next request may need its place.
          self->OnWritten(sent, bytes);
        });
  }
  if (read) {
    call_->Read([self = shared_from_this()](Incoming* message) { self->OnRead(message); });
  }
  if (finish) call_->Finish(status_);  // With no request left, nothing changes the status.
}

void RequestStream::OnRead(Incoming* message) {
  std::unique_lock lock(mutex_);
  reading_ = false;
  if (message == nullptr) no_more_requests_ = true;
  const bool taken = !no_more_requests_;
  if (taken) ++requests_;
  const int64_t number = next_number_++;
  Advance(std::move(lock));  // The next request can arrive meanwhile.
  if (taken) on_request_(shared_from_this(), *message, number);
}

void RequestStream::OnWritten(bool sent, int64_t bytes) {
  std::unique_lock lock(mutex_);
  writing_ = false;
  --requests_;
  bytes_ -= bytes;
  if (!sent) no_more_requests_ = true;
  Advance(std::move(lock));
}

}  // namespace opserve
