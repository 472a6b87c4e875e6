// Triton's classification extension: an output's highest elements, as "score:index:label".
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "opserve/tensor.h"

namespace opserve::oip {

struct Classes {
  uint64_t count = 0;                        // 0: the elements themselves are wanted.
  bool per_sample = false;                   // If not, all of the output is ranked as one list.
  std::span<const std::string> labels = {};  // For its last axis, or none.
};

// A bound on the bytes that Classify takes and gives, or why `scores` cannot be ranked.
absl::StatusOr<double> ClassesBytes(const TensorSpec& scores, const Classes& classes);

// [samples, count] or [count], with a count no larger than the list.
Shape ClassesShape(const TensorSpec& scores, const Classes& classes);

// The elements of a BYTES tensor: each is its length in four bytes, and its text. Equal scores come
// in the order of their indices, and NaNs last.
std::string Classify(const Tensor& scores, const Classes& classes);

}  // namespace opserve::oip
