#include "wire/errors.h"

#include <algorithm>

#include "absl/strings/cord.h"
#include "absl/strings/numbers.h"
#include "opserve/errors.h"
#include "opserve/v1/error.pb.h"
#include "wire/fields.h"

namespace opserve::wire {
namespace {

constexpr absl::string_view kNeedsChunksKey = "opserve/needs_chunks";
constexpr absl::string_view kRetryAfterKey = "opserve/retry_after_ms";

absl::Status WithDetails(absl::Status error, const v1::Error& message) {
  if (!message.missing_tensors().empty()) {
    error = WithMissingTensors(
        std::move(error), {message.missing_tensors().begin(), message.missing_tensors().end()});
  }
  // A newer server's reason falls back to the usual one for the code.
  if (const auto reason = DecodeEnum<Reason>("reason", message.reason()); reason.ok() && *reason) {
    error = WithReason(std::move(error), **reason);
  }
  if (message.has_retry_after_ms()) {
    error = WithRetryAfter(std::move(error), std::chrono::milliseconds(message.retry_after_ms()));
  }
  if (message.needs_chunks()) error.SetPayload(kNeedsChunksKey, absl::Cord());
  return error;
}

}  // namespace

absl::Status MessageTooLarge(absl::string_view message) {
  absl::Status error = absl::ResourceExhaustedError(message);
  error.SetPayload(kNeedsChunksKey, absl::Cord());
  return error;
}

bool NeedsChunks(const absl::Status& error) {
  return error.GetPayload(kNeedsChunksKey).has_value();
}

absl::Status WithRetryAfter(absl::Status error, std::chrono::milliseconds pause) {
  // The bounds keep a clock's arithmetic from overflowing.
  pause = std::clamp<std::chrono::milliseconds>(pause, {}, std::chrono::hours(24));
  const std::string text = absl::StrCat(pause.count());  // No temporary, as in core/errors.cc.
  error.SetPayload(kRetryAfterKey, absl::Cord(text));
  return error;
}

std::optional<std::chrono::milliseconds> RetryAfter(const absl::Status& error) {
  const auto text = error.GetPayload(kRetryAfterKey);
  int64_t count = 0;
  if (!text || !absl::SimpleAtoi(std::string(*text), &count)) return std::nullopt;
  return std::chrono::milliseconds(count);
}

void EncodeError(const absl::Status& error, v1::Error& message) {
  message.set_code(static_cast<int>(error.code()));
  message.set_message(std::string(error.message()));
  message.set_reason(static_cast<v1::Reason>(EnumNumber(ReasonOf(error))));
  for (std::string& id : MissingTensors(error)) message.add_missing_tensors(std::move(id));
  if (const auto pause = RetryAfter(error)) message.set_retry_after_ms(pause->count());
  message.set_needs_chunks(NeedsChunks(error));
}

absl::Status DecodeError(const v1::Error& message) {
  const auto code = static_cast<absl::StatusCode>(message.code());
  const bool known = code > absl::StatusCode::kOk && code <= absl::StatusCode::kUnauthenticated;
  return WithDetails({known ? code : absl::StatusCode::kUnknown, message.message()}, message);
}

std::vector<std::pair<std::string, std::string>> TrailersOf(const absl::Status& status) {
  if (status.ok()) return {};
  v1::Error error;
  EncodeError(status, error);
  error.clear_message();
  std::vector<std::pair<std::string, std::string>> trailers = {
      {kErrorTrailer, error.SerializeAsString()},
      {kReasonTrailer, std::string(Name(ReasonOf(status)))}};
  if (error.has_retry_after_ms()) {
    trailers.emplace_back(kPushbackTrailer, absl::StrCat(error.retry_after_ms()));
  }
  return trailers;
}

absl::Status WithErrorTrailer(const absl::Status& error, absl::string_view trailer) {
  v1::Error message;
  if (!message.ParseFromArray(trailer.data(), static_cast<int>(trailer.size()))) return error;
  return WithDetails(error, message);
}

}  // namespace opserve::wire
