// The names of stored tensors.
#pragma once

#include <string>

#include "opserve/tensor.h"
#include "wire/payload.h"

namespace opserve::wire {

// The SHA-256, in lower-case hexadecimal, of a line that describes the tensor and then its bytes.
// docs/api.md defines the line. `spec` is canonical, as from CheckSpec.
std::string TensorId(const TensorSpec& spec, const Payload& bytes);

inline std::string TensorId(const Tensor& tensor) {
  return TensorId(tensor.spec, Payload(tensor.bytes));
}

}  // namespace opserve::wire
