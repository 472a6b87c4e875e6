// Inputs whose elements are written as lists of numbers.
#pragma once

#include "absl/status/statusor.h"
#include "opserve/tensor.h"

namespace inference {
class InferTensorContents;
}

namespace opserve::oip {

bool HasElements(const inference::InferTensorContents& contents);

// The bytes of the tensor called `name`. `spec` has passed CheckSpec.
absl::StatusOr<Bytes> DecodeContents(absl::string_view name, const TensorSpec& spec,
                                     const inference::InferTensorContents& contents);

}  // namespace opserve::oip
