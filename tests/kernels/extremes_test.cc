// Rare inputs that random cases do not reach.

#include <cmath>

#include "tests/kernels/harness.h"
#include "tests/reference/random.h"
#include "tests/support/status_matchers.h"

namespace opserve::testing {
namespace {

TEST(Extremes, ABorderWhoseOffsetsPass32Bits) {
  const reference::Inputs inputs{reference::RandomTensor({DType::kF32, {1, 1, 1, 65536}}, 1),
                                 Tensor::Of<float>({1, 1, 1, 1}, {2})};
  const DepthwiseConvOptions options{.stride = {1, 65536}, .pad = {0, 40000, 0, 0}};
  for (const KernelShape shape : TestShapes()) {
    ASSERT_OK_AND_ASSIGN(const Tensor y, RunAlone(options, inputs, TraitsFor(shape)));
    EXPECT_OK(reference::CheckResult(options, inputs, y));
  }
}

TEST(Extremes, ARowWhoseTileSpans2To31BytesGetsWideIndices) {
  const Operands operands{TensorSpec{DType::kF32, {1, 7, 90'000'000, 1}},
                          TensorSpec{DType::kF32, {3, 3, 1}}};
  const DepthwiseConvOptions options{.layout = Layout::kNhwc, .pad = {1, 1, 1, 1}};
  ASSERT_OK_AND_ASSIGN(const LaunchPlan plan, Plan(options, operands, 1, DeviceTraits{}));
  EXPECT_THAT(plan.launches[0].program.options, ::testing::HasSubstr("-DWIDE=1"));
}

TEST(Extremes, ANaNHasTheSameBitsInAnyBatch) {
  const std::vector<Scalar> values{double{INFINITY}, double{-INFINITY}};
  ASSERT_OK_AND_ASSIGN(const Tensor x, Tensor::FromScalars({DType::kF16, {1, 2}}, values));
  const ReduceSumOptions options{{.axes = Shape{1}}};
  for (const KernelShape shape : TestShapes()) {
    ASSERT_OK_AND_ASSIGN(const Tensor alone, RunAlone(options, {x}, TraitsFor(shape)));
    EXPECT_TRUE(std::isnan(ToDouble(alone.At(0))));
    ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> batch,
                         RunBatch(options, std::vector(9, x), {x}, TraitsFor(shape)));
    for (const Tensor& y : batch) EXPECT_OK(CheckIdentical(y, alone));
  }
}

}  // namespace
}  // namespace opserve::testing
