// Rare inputs that random cases do not reach.

#include <cmath>
#include <cstring>
#include <numeric>

#include "kernels/ops/pad/params.h"
#include "selftest/reference/random.h"
#include "tests/kernels/harness.h"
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

// Each small term is lost if it is added to the 1, and the bound allows only 167 such losses.
TEST(Extremes, RoundingErrorsOfSeveralPassesStayWithinTheBound) {
  std::vector<float> values(size_t{128} * 2 * 32 * 2 * 32);
  for (size_t i = 1; i < 128; ++i) values[i * 4096] = 0x1p-24F;
  for (size_t i = 1; i < 32; ++i) values[i * 64] = values[i] = 0x1p-24F;
  values[0] = 1;
  const Tensor x = Tensor::Of<float>({128, 2, 32, 2, 32}, values);
  for (const KernelShape shape : TestShapes()) {
    ASSERT_OK_AND_ASSIGN(const Tensor y, RunAlone(ReduceSumOptions{{.axes = Shape{0, 2, 4}}}, {x},
                                                  TraitsFor(shape)));
    EXPECT_NEAR(ToDouble(y.At(0)), 1 + 189 * 0x1p-24, 1e-5);
  }
}

// The mean of rows, and of columns, that hold `low` and then `high` for half of their `length`
// each.
void ExpectExactMeans(TensorSpec spec, int64_t length, int64_t low, int64_t high) {
  constexpr int64_t kLines = 32;
  for (const int64_t axis : {0, 1}) {
    spec.shape = axis == 0 ? Shape{length, kLines} : Shape{kLines, length};
    std::vector<Scalar> values;
    values.reserve(length * kLines);
    for (int64_t i = 0; i < length * kLines; ++i) {
      values.emplace_back((axis == 0 ? i / kLines : i % length) < length / 2 ? low : high);
    }
    ASSERT_OK_AND_ASSIGN(const Tensor x, Tensor::FromScalars(spec, values));
    const ReduceMeanOptions options{{.axes = Shape{axis}, .rounding = Rounding::kNearestEven}};
    for (const KernelShape shape : TestShapes()) {
      ASSERT_OK_AND_ASSIGN(const Tensor y, RunAlone(options, {x}, TraitsFor(shape)));
      EXPECT_OK(reference::CheckResult(options, {x}, y)) << ToString(spec);
    }
  }
}

TEST(Extremes, TheLargestBytesOverflowNoNarrowSum) {
  for (const int64_t length : {128, 129, 256, 2048, 2064, 4096, 65536}) {
    ExpectExactMeans({DType::kU8, {}}, length, 255, 255);
    ExpectExactMeans({DType::kU8, {}, {{1}, {255}}}, length, 0, 0);
  }
}

// Division in floats gives way to division in integers at 2^15 bytes, and at 2^7 words.
TEST(Extremes, MeansAtAndNextToATieRoundExactly) {
  for (const int64_t offset : {-2, -1, 0, 1}) {
    for (const int64_t below : {1, 2}) {
      ExpectExactMeans({DType::kU8, {}}, 32768 + offset, 255 - below, 256 - below);
      ExpectExactMeans({DType::kU16, {}}, 128 + offset, 65535 - below, 65536 - below);
    }
  }
}

TEST(Extremes, ACropAsksTheCacheForNothing) {
  const auto lookahead = [](int64_t count) {
    const PadOptions options{.before = {0, count}, .after = {0, 0}};
    const LaunchPlan plan =
        *Plan(options, {TensorSpec{DType::kU8, {4096, 4096}}}, 1, DeviceTraits{});
    PadParams params;
    std::memcpy(&params, plan.launches[0].params.data(), sizeof(params));
    return params.ahead.end;
  };
  EXPECT_EQ(lookahead(1), 4096 * 4096);
  EXPECT_EQ(lookahead(-2048), 0);
}

TEST(Extremes, ANaNHasTheSameBitsInAnyBatch) {
  const std::vector<Scalar> values{double{INFINITY}, double{-INFINITY}};
  ASSERT_OK_AND_ASSIGN(const Tensor x, Tensor::FromScalars({DType::kF16, {1, 2}}, values));
  const ReduceSumOptions options{{.axes = Shape{1}}};
  for (const KernelShape shape : TestShapes()) {
    ASSERT_OK_AND_ASSIGN(const Tensor alone, RunAlone(options, {x}, TraitsFor(shape)));
    EXPECT_TRUE(std::isnan(ToDouble(alone.At(0))));
    Rig rig(TestDevice(), TraitsFor(shape));
    ASSERT_OK_AND_ASSIGN(const auto batch,
                         rig.Run({options, {x}}, {{Trip{std::vector(9, reference::Inputs{x})}}}));
    for (const Tensor& y : batch[0]) EXPECT_OK(CheckIdentical(y, alone));
  }
}

// The second picture's pixel lies 7 after the first's, as the eighth pixel of one picture would.
TEST(Extremes, PointwiseKeepsTwoOnePixelPicturesApart) {
  std::vector<float> values(14), identity(49);
  std::iota(values.begin(), values.end(), 0.0F);
  for (size_t i = 0; i < 7; ++i) identity[8 * i] = 1;
  const Tensor x = Tensor::Of<float>({2, 7, 1, 1}, values);
  for (const KernelShape shape : TestShapes()) {
    ASSERT_OK_AND_ASSIGN(const Tensor y,
                         RunAlone(PointwiseConvOptions{}, {x, Tensor::Of<float>({7, 7}, identity)},
                                  TraitsFor(shape)));
    EXPECT_OK(CheckIdentical(y, x));
  }
}

TEST(Extremes, AResizeToTheSameSizeGivesItsInput) {
  const Tensor x = Tensor::Of<float>({1, 3, 3}, {1, 2, -0.0F, 4, INFINITY, 6, -INFINITY, 8, 9});
  for (const KernelShape shape : TestShapes()) {
    for (const bool antialias : {false, true}) {
      const ResizeOptions options{{3, 3}, Layout::kNchw, antialias};
      ASSERT_OK_AND_ASSIGN(const Tensor y, RunAlone(options, {x}, TraitsFor(shape)));
      EXPECT_OK(CheckIdentical(y, x));
    }
  }
}

TEST(Extremes, AWideU16PictureIsResizedWithinOneLevel) {
  const Tensor x = reference::RandomTensor({DType::kU16, {1, 2, 7001}}, 1);
  const ResizeOptions options{{3, 5003}};
  for (const KernelShape shape : TestShapes()) {
    ASSERT_OK_AND_ASSIGN(const Tensor y, RunAlone(options, {x}, TraitsFor(shape)));
    EXPECT_OK(reference::CheckResult(options, {x}, y));
  }
}

TEST(Extremes, ArithmeticKeepsTheSignOfZero) {
  const Tensor x = Tensor::Of<float>({3}, {-0.0F, 0, -2});
  const Tensor zero = Tensor::Of<float>({}, {-0.0F});
  for (const KernelShape shape : TestShapes()) {
    ASSERT_OK_AND_ASSIGN(const Tensor sum,
                         RunAlone(AddOptions{{Activation::kRelu}}, {x, zero}, TraitsFor(shape)));
    EXPECT_OK(CheckIdentical(sum, Tensor::Of<float>({3}, {-0.0F, 0, 0})));
    ASSERT_OK_AND_ASSIGN(const Tensor product, RunAlone(MulOptions{}, {x, zero}, TraitsFor(shape)));
    EXPECT_OK(CheckIdentical(product, Tensor::Of<float>({3}, {0, -0.0F, 0})));
  }
}

// In the long lines, whole pieces hold nothing but -infinity.
TEST(Extremes, SoftmaxOfMaskedAndSpoiledLines) {
  const std::array<float, 4> lasts{-3e38F, -INFINITY, INFINITY, NAN};
  for (const int64_t length : {3, 40, 20'000}) {
    for (const int64_t axis : {0, 1}) {
      const auto last_of = [&](int64_t line) {
        return axis == 0 ? (length - 1) * 4 + line : line * length + length - 1;
      };
      std::vector<float> values(4 * length, -INFINITY);
      for (int line = 0; line < 4; ++line) values[last_of(line)] = lasts[line];
      const Tensor x = Tensor::Of<float>(axis == 0 ? Shape{length, 4} : Shape{4, length}, values);
      for (const KernelShape shape : TestShapes()) {
        ASSERT_OK_AND_ASSIGN(const Tensor y, RunAlone(SoftmaxOptions{axis}, {x}, TraitsFor(shape)));
        EXPECT_OK(reference::CheckResult(SoftmaxOptions{axis}, {x}, y));
        EXPECT_EQ(ToDouble(y.At(0)), 0);
        EXPECT_EQ(ToDouble(y.At(last_of(0))), 1);
        for (int line = 1; line < 4; ++line) EXPECT_TRUE(std::isnan(ToDouble(y.At(last_of(line)))));
      }
    }
  }
}

}  // namespace
}  // namespace opserve::testing
