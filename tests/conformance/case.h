// Test cases from outside the project, each a line of JSON:
//
//   {"name": "...", "op": "pad", "attrs": {"before": [1], "after": [0]},
//    "inputs": {"x": {"dtype": "f32", "shape": [1], "data": [7]}},
//    "expected": {"dtype": "f32", "shape": [2], "data": [0, 7]}, "tolerance": {"ulp": 0}}
//
// A tensor may have `fill` in place of `data`, and `quant` with `scale`, `zero_point` and `axis`.
// A case that must be refused has `error`, the name of a status code, in place of `expected`.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "opserve/input.h"
#include "opserve/operation.h"

namespace opserve::conformance {

// In stored units.
struct Tolerance {
  bool in_ulps = false;
  double bound = 0;
};

struct Case {
  std::string name;
  Operation operation;  // With the output's type and quantization taken from `expected`.
  std::vector<Input> operands;
  std::string error;  // Empty unless the case must be refused.
  Tensor expected;
  Tolerance tolerance;
};

absl::StatusOr<Case> ParseCase(const std::string& line);

// OK if `result` is what the case expects. Otherwise the message says how it differs.
absl::Status Compare(const Case& test, const absl::StatusOr<Tensor>& result);

}  // namespace opserve::conformance
