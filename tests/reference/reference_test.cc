// The references judge every other test, so results worked out on paper judge them.
#include <cmath>

#include "selftest/reference/check.h"
#include "selftest/reference/random.h"
#include "tests/support/status_matchers.h"

namespace opserve::reference {
namespace {

using ::opserve::testing::FailsWith;

// `y` passes, and fails once any of its elements has this bit of its top byte flipped.
void ExpectOnly(const Operation& operation, const Inputs& inputs, const Tensor& y, int bit = 4) {
  EXPECT_OK(CheckResult(operation, inputs, y));
  const size_t size = SizeOf(y.spec.dtype);
  for (size_t top = size - 1; top < y.bytes.size(); top += size) {
    std::vector<std::byte> bytes(y.bytes.view().begin(), y.bytes.view().end());
    bytes[top] ^= static_cast<std::byte>(1 << bit);
    EXPECT_THAT(CheckResult(operation, inputs, {y.spec, Bytes::Own(std::move(bytes))}),
                FailsWith(absl::StatusCode::kDataLoss, "1 of"));
  }
}

TEST(Reference, PadsAfterCroppingAndWiderThanTheAxis) {
  const Tensor x = Tensor::Of<int8_t>({4}, {1, 2, 3, 4});
  const auto expect = [&](PadMode mode, std::vector<int8_t> y) {
    ExpectOnly(PadOptions{{5}, {-1}, mode}, {x}, Tensor::Of<int8_t>({8}, std::move(y)), 0);
  };
  expect(PadMode::kConstant, {0, 0, 0, 0, 0, 1, 2, 3});
  expect(PadMode::kReflect, {2, 1, 2, 3, 2, 1, 2, 3});
  expect(PadMode::kSymmetric, {2, 3, 3, 2, 1, 1, 2, 3});
  expect(PadMode::kEdge, {1, 1, 1, 1, 1, 1, 2, 3});
  expect(PadMode::kWrap, {2, 3, 1, 2, 3, 1, 2, 3});
}

TEST(Reference, ReducesIntegersExactly) {
  const Tensor x = Tensor::Of<int8_t>({2, 2}, {-3, -4, 120, 125});
  ExpectOnly(ReduceMeanOptions{{.axes = {{-1}}}}, {x}, Tensor::Of<int8_t>({2}, {-3, 122}), 0);
  ExpectOnly(ReduceMeanOptions{{.axes = {{1}}, .rounding = Rounding::kNearestEven}}, {x},
             Tensor::Of<int8_t>({2}, {-4, 122}), 0);
  ExpectOnly(ReduceSumSquareOptions{{.axes = {{1}}}}, {x}, Tensor::Of<int8_t>({2}, {25, 127}), 0);
  const Tensor wide = Tensor::Of<uint64_t>({2}, {UINT64_MAX, UINT64_MAX - 2});
  EXPECT_OK(CheckResult(ReduceMeanOptions{}, {wide}, Tensor::Of<uint64_t>({}, {UINT64_MAX - 1})));
  EXPECT_FALSE(
      CheckResult(ReduceMeanOptions{}, {wide}, Tensor::Of<uint64_t>({}, {UINT64_MAX})).ok());
}

TEST(Reference, HoldsFloatSumsToTheirBound) {
  const auto passes = [](float sum) {
    const Tensor x = Tensor::Of<float>({2}, {60, -40});
    return CheckResult(ReduceSumOptions{}, {x}, Tensor::Of<float>({}, {sum})).ok();
  };
  EXPECT_TRUE(passes(20.0009F));
  EXPECT_FALSE(passes(20.0011F));
  EXPECT_FALSE(passes(NAN));
}

TEST(Reference, Converts) {
  ExpectOnly(ConvertOptions{.y_dtype = DType::kU8, .y_scale = {2}, .y_zero_point = {1}},
             {Tensor::Of<float>({5}, {1, 3, -9, 1e9, NAN})},
             Tensor::Of<uint8_t>({5}, {1, 3, 0, 255, 1}, {{2}, {1}}), 0);
  ExpectOnly(ConvertOptions{.y_dtype = DType::kS8, .overflow = Overflow::kWrap, .shift = 1},
             {Tensor::Of<int16_t>({2}, {-3, 300})}, Tensor::Of<int8_t>({2}, {-2, -106}), 0);
  Tensor halves = Tensor::Of<uint16_t>({4}, {0x7bff, 0x7c00, 0x8000, 0x0002});
  halves.spec.dtype = DType::kF16;
  ExpectOnly(ConvertOptions{.y_dtype = DType::kF16},
             {Tensor::Of<double>({4}, {65519.9, 65520, -0x1p-25, 0x3p-25})}, halves, 7);
}

TEST(Reference, Convolves) {
  const Tensor x = Tensor::Of<float>({1, 1, 3}, {1, 2, 3});
  const Tensor weights = Tensor::Of<float>({2, 1, 2}, {1, 10, -1, 0});
  ExpectOnly(DepthwiseConvOptions{.stride = {1, 2}, .auto_pad = AutoPad::kSameLower},
             {x, weights, Tensor::Of<float>({2}, {0, 0.5})},
             Tensor::Of<float>({2, 1, 2}, {10, 32, 0.5, -1.5}));
  ExpectOnly(SeparableConvOptions{.activation = Activation::kRelu6},
             {x, weights, std::nullopt, Tensor::Of<float>({1, 2}, {2, 100})},
             Tensor::Of<float>({1, 1, 2}, {12, 12}));
  const Tensor two_channels = Tensor::Of<float>({2, 1, 3}, {1, 2, 3, 4, 5, 6});
  ExpectOnly(ConvOptions{.weights_layout = WeightsLayout::kOhwi},
             {two_channels, Tensor::Of<float>({1, 1, 2, 2}, {1, 10, 100, 1000})},
             Tensor::Of<float>({1, 1, 2}, {5241, 6352}));
  ExpectOnly(ConvOptions{.groups = 2},
             {two_channels, Tensor::Of<float>({2, 1, 1, 2}, {1, 10, -1, 0})},
             Tensor::Of<float>({2, 1, 2}, {21, 32, -4, -5}));
  ExpectOnly(PointwiseConvOptions{.y_scale = {1}, .y_zero_point = {10}},
             {Tensor::Of<uint8_t>({1, 2}, {5, 9}, {{0.5}, {1}}),
              Tensor::Of<int8_t>({2, 2}, {1, 2, -1, 0}, {{1, 0.25}, {}, 0}),
              Tensor::Of<int32_t>({2}, {2, -9})},
             Tensor::Of<uint8_t>({1, 2}, {21, 8}, {{1}, {10}}), 0);
}

TEST(Reference, BroadcastsAndWrapsBeforeTheActivation) {
  const Inputs inputs{Tensor::Of<int8_t>({2}, {100, -3}), Tensor::Of<int8_t>({2, 1}, {2, 50})};
  ExpectOnly(AddOptions{{Activation::kRelu}}, inputs, Tensor::Of<int8_t>({2, 2}, {102, 0, 0, 47}),
             0);
  ExpectOnly(MulOptions{}, inputs, Tensor::Of<int8_t>({2, 2}, {-56, -6, -120, 106}), 0);
}

TEST(Reference, TakesASoftmaxAlongItsAxis) {
  ExpectOnly(SoftmaxOptions{0}, {Tensor::Of<float>({2, 2}, {1000, 0, 1000, 1})},
             Tensor::Of<float>({2, 2}, {0.5, 0.26894142F, 0.5, 0.73105858F}));
}

TEST(Reference, ResizesAndTransposes) {
  ExpectOnly(ResizeOptions{{1, 4}}, {Tensor::Of<float>({1, 1, 2}, {4, 8})},
             Tensor::Of<float>({1, 1, 4}, {4, 5, 7, 8}));
  ExpectOnly(ResizeOptions{.size = {1, 2}, .antialias = true},
             {Tensor::Of<float>({1, 1, 4}, {7, 0, 7, 14})}, Tensor::Of<float>({1, 1, 2}, {4, 9}));
  ExpectOnly(TransposeOptions{}, {Tensor::Of<int8_t>({2, 3}, {1, 2, 3, 4, 5, 6})},
             Tensor::Of<int8_t>({3, 2}, {1, 4, 2, 5, 3, 6}), 0);
}

TEST(Reference, RefusesAnotherDescription) {
  const Tensor x = RandomTensor({DType::kU8, {2, 3}}, 1);
  EXPECT_THAT(CheckResult(ReshapeOptions{{-1}}, {x}, x),
              FailsWith(absl::StatusCode::kDataLoss, "expected u8 [6]"));
}

TEST(Reference, AnExactZeroIsRightOnADeviceThatFlushes) {
  const Tensor x = Tensor::Of<uint8_t>({2}, {0, 1});
  const auto check = [&](float first) {
    return CheckResult(ConvertOptions{.y_dtype = DType::kF32}, {x},
                       Tensor::Of<float>({2}, {first, 1}), {.flushes = true});
  };
  EXPECT_OK(check(0));
  EXPECT_THAT(check(1e-30F), FailsWith(absl::StatusCode::kDataLoss, "1 of"));
}

TEST(Reference, SampleIncludesBothEnds) {
  const Tensor x = Tensor::Of<uint8_t>({1000}, std::vector<uint8_t>(1000));
  for (const int end : {0, 999}) {
    std::vector<uint8_t> y(1000);
    y[end] = 1;
    EXPECT_FALSE(CheckResult(ReshapeOptions{{-1}}, {x}, Tensor::Of({1000}, y), {2}).ok());
  }
}

}  // namespace
}  // namespace opserve::reference
