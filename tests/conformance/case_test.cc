// The runner must be able to fail.
#include "tests/conformance/case.h"

#include <cmath>

#include "tests/support/status_matchers.h"

namespace opserve::conformance {
namespace {

using testing::FailsWith;
constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

absl::StatusOr<Case> Expecting(const std::string& rest) {
  return ParseCase(R"({"name": "n", "op": "convert", "attrs": {},
      "inputs": {"x": {"dtype": "u8", "shape": [2], "fill": 1}}, )" +
                   rest + "}");
}

TEST(Conformance, CountsUlpsAndMatchesNan) {
  ASSERT_OK_AND_ASSIGN(const Case test, Expecting(R"("tolerance": {"ulp": 1},
      "expected": {"dtype": "f32", "shape": [2], "data": [1.0, "nan"]})"));
  EXPECT_OK(Compare(test, Tensor::Of<float>({2}, {1 + 0x1p-23F, NAN})));
  EXPECT_THAT(Compare(test, Tensor::Of<float>({2}, {1 + 0x1p-22F, NAN})),
              FailsWith(kInvalid, "element 0"));
  EXPECT_THAT(Compare(test, Tensor::Of<float>({2}, {-1, NAN})), FailsWith(kInvalid, "element 0"));
  EXPECT_THAT(Compare(test, Tensor::Of<float>({2}, {1, 0})), FailsWith(kInvalid, "element 1"));
  EXPECT_THAT(Compare(test, Tensor::Of<float>({1, 2}, {1, NAN})), FailsWith(kInvalid, "[1,2]"));
}

TEST(Conformance, ComparesIntegersExactly) {
  ASSERT_OK_AND_ASSIGN(const Case test, Expecting(R"("tolerance": {"abs": 0},
      "expected": {"dtype": "u64", "shape": [], "data": [18446744073709551615]})"));
  EXPECT_OK(Compare(test, Tensor::Of<uint64_t>({}, {UINT64_MAX})));
  EXPECT_THAT(Compare(test, Tensor::Of<uint64_t>({}, {UINT64_MAX - 1})),
              FailsWith(kInvalid, "element 0"));
}

TEST(Conformance, WantsTheNamedError) {
  ASSERT_OK_AND_ASSIGN(const Case test, Expecting(R"("error": "INVALID_ARGUMENT")"));
  EXPECT_OK(Compare(test, absl::InvalidArgumentError("no")));
  EXPECT_THAT(Compare(test, absl::InternalError("no")), FailsWith(kInvalid, "but got INTERNAL"));
  EXPECT_THAT(Compare(test, Tensor::Of<float>({}, {1})), FailsWith(kInvalid, "but got OK"));
}

TEST(Conformance, RefusesABrokenCase) {
  EXPECT_THAT(ParseCase("{"), FailsWith(kInvalid, "parse error"));
  EXPECT_THAT(Expecting(R"("tolerance": {"abs": 0})"), FailsWith(kInvalid, "expected"));
}

}  // namespace
}  // namespace opserve::conformance
