#include <cmath>
#include <cstring>

#include "core/status_macros.h"
#include "tests/conformance/case.h"

namespace opserve::conformance {
namespace {

// Holds every 64-bit integer exactly.
using Exact = long double;

Exact ValueAt(const Tensor& tensor, int64_t index) {
  return std::visit([](auto value) { return static_cast<Exact>(value); }, tensor.At(index));
}

// The element's place among all values of its float type. Both zeros are at 0.
Exact RankAt(const Tensor& tensor, int64_t index) {
  const int size = SizeOf(tensor.spec.dtype);
  uint64_t bits = 0;
  std::memcpy(&bits, tensor.bytes.data() + index * size, size);
  const uint64_t sign = uint64_t{1} << (8 * size - 1);
  const auto magnitude = static_cast<Exact>(bits & ~sign);
  return (bits & sign) != 0 ? -magnitude : magnitude;
}

bool Close(const Case& test, const Tensor& actual, int64_t index) {
  const Exact got = ValueAt(actual, index);
  const Exact want = ValueAt(test.expected, index);
  if (!std::isfinite(got) || !std::isfinite(want)) {
    return got == want || (std::isnan(got) && std::isnan(want));
  }
  const bool by_rank = test.tolerance.in_ulps && IsFloat(actual.spec.dtype);
  const Exact distance =
      by_rank ? RankAt(actual, index) - RankAt(test.expected, index) : got - want;
  return std::abs(distance) <= test.tolerance.bound;
}

}  // namespace

absl::Status Compare(const Case& test, const absl::StatusOr<Tensor>& result) {
  if (!test.error.empty()) {
    if (absl::StatusCodeToString(result.status().code()) == test.error) return absl::OkStatus();
    return Invalid("expected ", test.error, ", but got ", result.status().ToString());
  }
  RETURN_IF_ERROR(result.status());
  if (result->spec != test.expected.spec) {
    return Invalid("expected ", ToString(test.expected.spec), ", but got ", ToString(result->spec));
  }
  for (int64_t i = 0, count = result->spec.elements(); i < count; ++i) {
    if (Close(test, *result, i)) continue;
    return Invalid("element ", i, " is ", ToString(result->At(i)), ", not ",
                   ToString(test.expected.At(i)), " within ", test.tolerance.bound,
                   test.tolerance.in_ulps ? " ulp" : "");
  }
  return absl::OkStatus();
}

}  // namespace opserve::conformance
