// Inputs whose elements are written as lists of numbers, or of files.
#pragma once

#include "absl/status/statusor.h"
#include "wire/tensors.h"

namespace inference {
class InferTensorContents;
}

namespace opserve::oip {

bool HasElements(const inference::InferTensorContents& contents);

// The bytes of the tensor called `name`. `spec` has passed CheckSpec.
absl::StatusOr<Bytes> DecodeContents(absl::string_view name, const TensorSpec& spec,
                                     const inference::InferTensorContents& contents);

// The `count` elements of a BYTES tensor. In `raw`, each follows its length in four bytes.
absl::StatusOr<wire::Images> DecodeFiles(absl::string_view name, int64_t count,
                                         const std::optional<wire::Payload>& raw,
                                         const inference::InferTensorContents& contents,
                                         const wire::Payloads& payloads);

}  // namespace opserve::oip
