// Scalars, descriptions and tensors.
#include "opserve/tensor.h"

#include <bit>
#include <cmath>
#include <random>

#include "tests/support/status_matchers.h"

namespace opserve {
namespace {

using testing::FailsWith;
constexpr auto kRefused = absl::StatusCode::kInvalidArgument;

TEST(Scalar, SixteenBitFloatsRoundToNearestEven) {
  for (const auto& [type, infinity] :
       {std::pair<DType, uint64_t>(DType::kF16, 0x7c00), {DType::kBF16, 0x7f80}}) {
    for (uint64_t bits = 0; bits + 1 < infinity; ++bits) {
      const double low = ToDouble(DecodeScalar(bits, type));
      const double tie = (low + ToDouble(DecodeScalar(bits + 1, type))) / 2;
      ASSERT_EQ(EncodeScalar(low, type).value(), bits);
      ASSERT_EQ(EncodeScalar(-low, type).value(), bits | 0x8000);
      ASSERT_EQ(EncodeScalar(tie, type).value(), bits + bits % 2);
      ASSERT_EQ(EncodeScalar(std::nextafter(tie, 0), type).value(), bits);
      ASSERT_EQ(EncodeScalar(std::nextafter(tie, INFINITY), type).value(), bits + 1);
    }
    EXPECT_EQ(EncodeScalar(double{INFINITY}, type).value(), infinity);
    EXPECT_TRUE(std::isnan(ToDouble(DecodeScalar(EncodeScalar(double{NAN}, type).value(), type))));
  }
  EXPECT_EQ(EncodeScalar(1.0, DType::kF16).value(), 0x3c00);
  EXPECT_EQ(EncodeScalar(65519.0, DType::kF16).value(), 0x7bff);
  EXPECT_THAT(EncodeScalar(65520.0, DType::kF16), FailsWith(kRefused, "outside the range of f16"));
}

TEST(Scalar, WideFloatsRoundAsTheProcessorDoes) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 10'000; ++i) {
    const auto whole = static_cast<int64_t>(random());
    const double real = std::ldexp(static_cast<double>(whole), i % 280 - 220);
    ASSERT_EQ(EncodeScalar(whole, DType::kF32).value(),
              std::bit_cast<uint32_t>(static_cast<float>(whole)));
    ASSERT_EQ(EncodeScalar(real, DType::kF32).value(),
              std::bit_cast<uint32_t>(static_cast<float>(real)));
    ASSERT_EQ(EncodeScalar(real, DType::kF64).value(), std::bit_cast<uint64_t>(real));
  }
}

TEST(Scalar, IntegersAreExactUpToTheirEnds) {
  for (const DType type : {DType::kBool, DType::kU8, DType::kS8, DType::kU16, DType::kS16,
                           DType::kU32, DType::kS32, DType::kU64, DType::kS64}) {
    for (const std::string& text : {absl::StrCat(MinOf(type)), absl::StrCat(MaxOf(type))}) {
      ASSERT_OK_AND_ASSIGN(const uint64_t bits, EncodeScalar(ParseScalar(text).value(), type));
      EXPECT_EQ(ToString(DecodeScalar(bits, type)), text);
    }
    EXPECT_THAT(EncodeScalar(static_cast<double>(MaxOf(type)) + 1, type),
                FailsWith(kRefused, "outside"));
    EXPECT_THAT(EncodeScalar(0.5, type), FailsWith(kRefused, "not a whole number"));
    EXPECT_THAT(EncodeScalar(double{NAN}, type), FailsWith(kRefused, "not a whole number"));
  }
  EXPECT_THAT(EncodeScalar(-129, DType::kS8), FailsWith(kRefused, "-128 to 127"));
  EXPECT_THAT(ParseScalar("1x"), FailsWith(kRefused, "not a number"));
}

TEST(CheckSpec, RefusesWhatCannotBe) {
  const std::pair<TensorSpec, const char*> cases[] = {
      {{DType::kU8, Shape(11, 1)}, "rank 11"},
      {{DType::kU8, {-1}}, "negative length"},
      {{DType::kU8, {0, int64_t{1} << 32, int64_t{1} << 32}}, "overflows"},
      {{static_cast<DType>(50)}, "unknown type"},
      {{DType::kF32, {2}, {{1}}}, "can be quantized"},
      {{DType::kU8, {2}, {{0}}}, "finite and not zero"},
      {{DType::kU8, {2}, {{NAN}}}, "finite and not zero"},
      {{DType::kU8, {2}, {{1}, {256}}}, "x_zero_point 256"},
      {{DType::kU8, {2}, {{}, {1}}}, "needs x_scale"},
      {{DType::kU8, {2}, {{1, 2}}}, "x_axis must say"},
      {{DType::kU8, {2}, {{1, 2}, {}, 1}}, "not an axis"},
      {{DType::kU8, {3}, {{1, 2}, {}, 0}}, "needs 1 or 3"},
  };
  for (const auto& [spec, cause] : cases) {
    EXPECT_THAT(CheckSpec("x", spec), FailsWith(kRefused, cause));
  }
}

TEST(CheckSpec, GivesOneFormToEqualQuantizations) {
  EXPECT_EQ(CheckSpec("x", {DType::kS8, {3, 2}, {{1, 2}, {5}, -1}}).value().quantization,
            (Quantization{{1, 2}, {5, 5}, 1}));
  EXPECT_EQ(CheckSpec("x", {DType::kS8, {1}, {{2}, {}, 0}}).value().quantization,
            (Quantization{{2}, {0}}));
}

TEST(Tensor, GivesItsElementsOnlyAsTheirOwnType) {
  const Tensor tensor = Tensor::Of<int16_t>({2}, {-1, 2});
  EXPECT_EQ(tensor.At(0), Scalar(-1));
  EXPECT_EQ(tensor.Values<int16_t>().value()[1], 2);
  EXPECT_THAT(tensor.Values<float>(), FailsWith(kRefused, "is s16, not f32"));
  const Tensor odd{{DType::kS16, {1}}, tensor.bytes.Slice(1, 2)};
  EXPECT_THAT(odd.Values<int16_t>(), FailsWith(kRefused, "not aligned"));
  EXPECT_TRUE(Tensor::FromScalars(tensor.spec, std::vector<Scalar>{-1, 2.0}).value() == tensor);
  EXPECT_FALSE(Tensor::Of<int16_t>({2}, {-1, 3}) == tensor);
}

}  // namespace
}  // namespace opserve
