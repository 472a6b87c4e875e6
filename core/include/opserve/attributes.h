// Attributes by name and as text, for command lines and string parameters.
//
// A list is comma-separated, and the empty text is the empty list.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "opserve/operation.h"
#include "opserve/tensor_spec.h"

namespace opserve {

struct AttributeInfo {
  std::string name;
  std::string help;
  std::string syntax;                // "bool", "int", "number", "int,...", "float,..." or "a|b|c"
  std::optional<std::string> value;  // Absent for an optional attribute that is not set.
};

std::vector<AttributeInfo> AttributesOf(const Operation& operation);

// Fails if the operator has no such attribute, or `text` is not of its kind.
absl::Status SetAttribute(Operation& operation, absl::string_view name, absl::string_view text);

// Sets a part of the quantization of a tensor, where `name` is like "x_scale",
// "weights_zero_point" or "x_axis".
absl::Status SetQuantization(Quantization& quantization, absl::string_view name,
                             absl::string_view text);

absl::StatusOr<DType> ParseDType(absl::string_view text);

// "pad(before=1,1 after=0,2 mode=edge)": the operator and whatever differs from its defaults.
// Operations with the same text compute the same.
std::string ToString(const Operation& operation);

}  // namespace opserve
