#include "server/service/admission.h"

#include "absl/strings/str_cat.h"
#include "opserve/errors.h"
#include "wire/errors.h"

namespace opserve {
namespace {

constexpr std::chrono::milliseconds kRetryAfter(20);

}  // namespace

Admission::Ticket::~Ticket() {
  const std::lock_guard lock(admission_.mutex_);
  admission_.bytes_.Release(caller_, bytes_);
  admission_.requests_.Release(caller_, 1);
  if (admission_.requests_.total() == 0) admission_.emptied_.notify_all();
}

absl::Status Admission::Ticket::Charge(int64_t bytes) {
  const Limits& limits = admission_.limits_;
  if (bytes > limits.max_queued_bytes - bytes_) {
    return OverLimit(absl::StrCat("the request and its results take ", bytes_ + bytes, " bytes"),
                     limits, &Limits::max_queued_bytes);
  }
  const std::lock_guard lock(admission_.mutex_);
  // A request that is alone must fit however large it is, or it would be retried for ever.
  const bool alone = admission_.bytes_.total() == bytes_;
  if (!alone && !admission_.bytes_.Allows(caller_, bytes)) {
    return admission_.Refuse(&Limits::max_queued_bytes);
  }
  admission_.bytes_.Take(caller_, bytes);
  bytes_ += bytes;
  return absl::OkStatus();
}

void Admission::Ticket::Refund(int64_t bytes) {
  const std::lock_guard lock(admission_.mutex_);
  admission_.bytes_.Release(caller_, bytes);
  bytes_ -= bytes;
}

absl::StatusOr<std::shared_ptr<Ticket>> Admission::Admit(const std::string& caller_id) {
  const size_t caller = std::hash<std::string>()(caller_id);
  const std::lock_guard lock(mutex_);
  if (closed_) {
    return WithReason(absl::UnavailableError("the server is shutting down"), Reason::kNotServing);
  }
  if (!requests_.Allows(caller, 1)) return Refuse(&Limits::max_queued_requests);
  // Its size is not known before it is read. Guessing by the caller's others saves reading, under
  // overload, messages that would then be refused.
  const int64_t likely_bytes = bytes_.held(caller) / std::max<int64_t>(requests_.held(caller), 1);
  if (!bytes_.Allows(caller, std::max<int64_t>(likely_bytes, 1))) {
    return Refuse(&Limits::max_queued_bytes);
  }
  ++admitted_;
  requests_.Take(caller, 1);
  return std::make_shared<Ticket>(*this, caller);
}

absl::Status Admission::Refuse(Limit limit) {
  ++refused_;
  return wire::WithRetryAfter(Busy("the queue is full", limits_, limit), kRetryAfter);
}

void Admission::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
}

bool Admission::WaitUntilEmpty(std::chrono::nanoseconds timeout) {
  std::unique_lock lock(mutex_);
  return emptied_.wait_for(lock, timeout, [this] { return requests_.total() == 0; });
}

Admission::Counts Admission::counts() const {
  const std::lock_guard lock(mutex_);
  return {admitted_, refused_, requests_.total(), bytes_.total()};
}

}  // namespace opserve
