// Judges an operator's result by plain scalar code in higher precision.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "opserve/operation.h"
#include "opserve/tensor.h"

namespace opserve::reference {

// An operator's inputs, in the order of OperatorInfo::operands. The list may end early.
using Inputs = std::vector<std::optional<Tensor>>;

struct CheckOptions {
  // If y has more elements, check only so many: the first, the last and others at random.
  int64_t max_elements = INT64_MAX;
  uint64_t seed = 0;
  bool flushes = false;  // The device takes subnormal f32 numbers for zero.
};

// OK if `y` has the right description, and elements as accurate as docs/operators.md promises.
// Otherwise the message lists the first wrong ones. The request itself must be valid.
absl::Status CheckResult(const Operation& operation, const Inputs& inputs, const Tensor& y,
                         const CheckOptions& options = {});

}  // namespace opserve::reference
