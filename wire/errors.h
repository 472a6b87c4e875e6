// Errors, with all that programs read from them, to and from messages and trailers.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"

namespace opserve::v1 {
class Error;
}

namespace opserve::wire {

inline constexpr char kErrorTrailer[] = "opserve-error-bin";
inline constexpr char kReasonTrailer[] = "opserve-reason";
inline constexpr char kPushbackTrailer[] = "grpc-retry-pushback-ms";

// A RESOURCE_EXHAUSTED for a request or a result that passes the message limit, and that
// RunChunked can carry. Clients then use that by themselves.
absl::Status MessageTooLarge(absl::string_view message);
bool NeedsChunks(const absl::Status& error);

// How long a caller should pause before it retries a full queue.
absl::Status WithRetryAfter(absl::Status error, std::chrono::milliseconds pause);
std::optional<std::chrono::milliseconds> RetryAfter(const absl::Status& error);

void EncodeError(const absl::Status& error, v1::Error& message);

// Never OK.
absl::Status DecodeError(const v1::Error& message);

// The trailing metadata of a call that ends with `status`. None if it is OK.
std::vector<std::pair<std::string, std::string>> TrailersOf(const absl::Status& status);

// Adds to `error` what the value of the trailer kErrorTrailer says.
absl::Status WithErrorTrailer(const absl::Status& error, absl::string_view trailer);

}  // namespace opserve::wire
