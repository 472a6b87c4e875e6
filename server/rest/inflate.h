// Compressed request bodies.
#pragma once

#include <functional>

#include "absl/status/statusor.h"
#include "opserve/tensor.h"

namespace opserve::rest {

// Of gzip or zlib's format. It calls `reserve` before the result grows by so many bytes.
absl::StatusOr<Bytes> Inflate(const Bytes& body,
                              const std::function<absl::Status(int64_t)>& reserve);

}  // namespace opserve::rest
