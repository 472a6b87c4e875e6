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
  admission_.counts_.bytes -= bytes_;
  if (--admission_.counts_.requests == 0) admission_.emptied_.notify_all();
}

absl::Status Admission::Ticket::Charge(int64_t bytes) {
  const Limits& limits = admission_.limits_;
  if (bytes > limits.max_queued_bytes - bytes_) {
    return OverLimit(absl::StrCat("the request and its results take ", bytes_ + bytes, " bytes"),
                     limits, &Limits::max_queued_bytes);
  }
  const std::lock_guard lock(admission_.mutex_);
  if (bytes > limits.max_queued_bytes - admission_.counts_.bytes) {
    return admission_.Refuse(&Limits::max_queued_bytes);
  }
  admission_.counts_.bytes += bytes;
  bytes_ += bytes;
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<Ticket>> Admission::Admit() {
  const std::lock_guard lock(mutex_);
  if (closed_) {
    return WithReason(absl::UnavailableError("the server is shutting down"), Reason::kNotServing);
  }
  if (counts_.requests >= limits_.max_queued_requests) return Refuse(&Limits::max_queued_requests);
  if (counts_.bytes >= limits_.max_queued_bytes) return Refuse(&Limits::max_queued_bytes);
  ++counts_.admitted;
  ++counts_.requests;
  return std::make_shared<Ticket>(*this);
}

absl::Status Admission::Refuse(Limit limit) {
  ++counts_.refused;
  return wire::WithRetryAfter(Busy("the queue is full", limits_, limit), kRetryAfter);
}

void Admission::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
}

bool Admission::WaitUntilEmpty(std::chrono::nanoseconds timeout) {
  std::unique_lock lock(mutex_);
  return emptied_.wait_for(lock, timeout, [this] { return counts_.requests == 0; });
}

Admission::Counts Admission::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

}  // namespace opserve
