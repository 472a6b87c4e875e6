// The values of the Open Inference Protocol's parameters. Each may also be given as a string.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"

namespace inference {
class InferParameter;
}

namespace opserve::oip {

// As SetAttribute reads it. No number loses a digit.
absl::StatusOr<std::string> TextOf(absl::string_view name, const inference::InferParameter& value);

// A whole number, 0 or more.
absl::StatusOr<uint64_t> CountOf(absl::string_view name, const inference::InferParameter& value);

}  // namespace opserve::oip
