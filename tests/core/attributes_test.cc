// Operators and attributes by name, and the errors' attachments.
#include "opserve/attributes.h"

#include "opserve/errors.h"
#include "tests/support/status_matchers.h"

namespace opserve {
namespace {

using testing::FailsWith;
constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

TEST(Operators, AreListedInTheOrderOfTheVariant) {
  for (const OperatorInfo& info : Operators()) {
    EXPECT_EQ(&InfoOf(info.defaults), &info);
    EXPECT_EQ(FindOperator(info.name).value(), &info);
  }
  EXPECT_THAT(FindOperator("mean"), FailsWith(absl::StatusCode::kNotFound, "reduce_mean"));
}

TEST(Attributes, TextShowsWhatDiffersFromTheDefaults) {
  Operation conv = DepthwiseConvOptions{};
  ASSERT_OK(SetAttribute(conv, "stride", "2, 3"));
  ASSERT_OK(SetAttribute(conv, "dilation", "1,1"));
  ASSERT_OK(SetAttribute(conv, "layout", "NHWC"));
  EXPECT_EQ(ToString(conv), "depthwise_conv(layout=nhwc stride=2,3)");

  Operation sum = ReduceSumOptions{};
  EXPECT_EQ(ToString(sum), "reduce_sum()");
  ASSERT_OK(SetAttribute(sum, "axes", ""));
  EXPECT_EQ(ToString(sum), "reduce_sum(axes=)");
}

TEST(Attributes, BadTextChangesNothing) {
  Operation pad = PadOptions{.before = {1}};
  EXPECT_THAT(SetAttribute(pad, "before", "2,"), FailsWith(kInvalid, "must be int,..."));
  EXPECT_THAT(SetAttribute(pad, "mode", "mirror"), FailsWith(kInvalid, "constant|reflect"));
  EXPECT_THAT(SetAttribute(pad, "a\nb", "1"),
              FailsWith(kInvalid, "pad: there is no attribute \"a\\nb"));
  EXPECT_EQ(ToString(pad), "pad(before=1)");
}

TEST(Errors, ContextKeepsWhatIsAttached) {
  const absl::Status error =
      WithContext("step", WithMissingTensors(absl::NotFoundError("gone"), {"a", "b"}));
  EXPECT_THAT(error, FailsWith(absl::StatusCode::kNotFound, "step: gone"));
  EXPECT_EQ(ReasonOf(error), Reason::kTensorNotFound);
  EXPECT_THAT(MissingTensors(error), ::testing::ElementsAre("a", "b"));
  EXPECT_EQ(ReasonOf(absl::ResourceExhaustedError("")), Reason::kLimitExceeded);
  EXPECT_OK(WithContext("step", absl::OkStatus()));
}

}  // namespace
}  // namespace opserve
