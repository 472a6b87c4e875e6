// The part of an error that programs read.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "opserve/enums.h"

namespace opserve {

// Why a call failed, more finely than its status code.
enum class Reason {
  kInvalidRequest,  // It can never work.
  kLimitExceeded,   // It passes a fixed limit, so a retry cannot help.
  kQueueFull,       // The server is busy. Retry after a pause.
  kUnsupported,     // This device cannot do it.
  kTensorNotFound,  // Send the tensors of MissingTensors again.
  kRegionNotFound,
  kModelNotFound,
  kNotServing,    // Starting, draining or unreachable. Another server may do.
  kDeviceFailed,  // Another server may do.
  kOutOfMemory,   // An allocation failed.
  kDeadlineExceeded,
  kCancelled,
  kAccessDenied,
  kInternal,
};

constexpr auto NamesOf(Reason) {
  return std::array{"invalid_request",  "limit_exceeded",   "queue_full",        "unsupported",
                    "tensor_not_found", "region_not_found", "model_not_found",   "not_serving",
                    "device_failed",    "out_of_memory",    "deadline_exceeded", "cancelled",
                    "access_denied",    "internal"};
}

absl::Status WithReason(absl::Status error, Reason reason);

// The reason attached to `error`, or else the usual one for its code.
Reason ReasonOf(const absl::Status& error);

// The ids of all stored tensors that a call named and the server does not hold.
absl::Status WithMissingTensors(absl::Status error, const std::vector<std::string>& ids);
std::vector<std::string> MissingTensors(const absl::Status& error);

// Puts "context: " before the message, and keeps the code and all that is attached. OK stays OK.
absl::Status WithContext(absl::string_view context, const absl::Status& status);

}  // namespace opserve
