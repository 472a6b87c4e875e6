// Single numbers, and their stored form in each element type.
#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "absl/status/statusor.h"
#include "opserve/dtype.h"

namespace opserve {

// A number of any element type, held exactly: a 64-bit integer never passes through a double.
using Scalar = std::variant<int64_t, uint64_t, double>;

double ToDouble(const Scalar& value);

// The shortest text that parses back to `value`.
std::string ToString(const Scalar& value);

// Reads "-3", "18446744073709551615", "0.5", "1e-3", "nan" or "-inf".
absl::StatusOr<Scalar> ParseScalar(absl::string_view text);

// The bits that store `value` as `type`, in the low bytes. Floats round once, to nearest even.
// Refuses what the type cannot hold: a fraction for an integer, or a number beyond its range.
absl::StatusOr<uint64_t> EncodeScalar(const Scalar& value, DType type);

// The number that the low bytes of `bits` store as `type`.
Scalar DecodeScalar(uint64_t bits, DType type);

}  // namespace opserve
