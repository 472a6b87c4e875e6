// Requests that can never work, and the field that each error must name.
#include <cmath>

#include "absl/strings/str_split.h"
#include "kernels/operators.h"
#include "opserve/attributes.h"
#include "selftest/cases.h"
#include "tests/support/status_matchers.h"

namespace opserve::testing {
namespace {

using enum DType;
using ::testing::StartsWith;

void ExpectRefused(const std::string& name, const std::vector<Refusal>& refusals) {
  ASSERT_OK_AND_ASSIGN(const OperatorInfo* info, FindOperator(name));
  int row = 0;
  for (const Refusal& refusal : refusals) {
    SCOPED_TRACE(absl::StrCat("row ", row++, ": ", name, " ", refusal.attributes));
    Operation operation = info->defaults;
    for (const absl::string_view text :
         absl::StrSplit(refusal.attributes, ' ', absl::SkipEmpty())) {
      const std::pair<absl::string_view, absl::string_view> setting = absl::StrSplit(text, '=');
      ASSERT_OK(SetAttribute(operation, setting.first, setting.second));
    }
    const absl::Status error = OutputOf(operation, refusal.operands).status();
    EXPECT_THAT(error, FailsWith(absl::StatusCode::kInvalidArgument, refusal.words));
    EXPECT_THAT(std::string(error.message()), StartsWith(name));
    EXPECT_EQ(Plan(operation, refusal.operands, 1, {}).status(), error);
  }
}

TensorSpec Plain(DType type, Shape shape = {2, 3}) { return {type, std::move(shape)}; }
TensorSpec F32(Shape shape = {2, 3}) { return {kF32, std::move(shape)}; }
TensorSpec Q8(Shape shape = {2, 3}, Quantization quantization = {{0.5}, {3}}) {
  return {kU8, std::move(shape), std::move(quantization)};
}
TensorSpec PerRow() { return Q8({2, 3}, {{1, 2}, {}, 0}); }

TEST(Invalid, TheRefusalsOfEachFolder) {
  for (const auto& [name, refusals] : AllCases().refusals) ExpectRefused(name, refusals);
}

TEST(Invalid, Tensors) {
  ExpectRefused("transpose", {
                                 {"", {}, "x"},
                                 {"", {std::nullopt}, "x"},
                                 {"", {F32(Shape(11, 1))}, "rank"},
                                 {"", {F32({2, -1})}, "x"},
                                 {"", {F32({INT64_MAX / 2, 3})}, "x"},
                                 {"", {TensorSpec{kF32, {2}, {{1}}}}, "x"},
                                 {"", {Q8({2}, {{0}})}, "scale"},
                                 {"", {Q8({2}, {{NAN}})}, "scale"},
                                 {"", {Q8({2}, {{-1}})}, "scale"},
                                 {"", {Q8({2}, {{1}, {256}})}, "zero_point"},
                                 {"", {Q8({2}, {{}, {1}})}, "scale"},
                                 {"", {Q8({2}, {{1, 2}})}, "axis"},
                                 {"", {Q8({2}, {{1, 2}, {}, 1})}, "axis"},
                                 {"", {Q8({2}, {{1, 2, 3}, {}, 0})}, "scale"},
                             });
}

TEST(Invalid, Pad) {
  ExpectRefused("pad", {
                           {"", {F32()}, "before"},
                           {"before=1 after=1,1", {F32()}, "before"},
                           {"before=1,1 after=1,1,1", {F32()}, "after"},
                           {"before=0,-2 after=0,-2", {F32()}, "before"},
                           {"before=0,-4 after=0,9", {F32()}, "before"},
                           {"before=0,-9223372036854775808 after=0,-1", {F32()}, "before"},
                           {"before=0,9223372036854775807 after=0,1", {F32()}, ""},
                           {"before=4000000000,4000000000 after=0,0", {F32()}, ""},
                           {"before=1 after=0 mode=edge", {F32({0})}, "mode"},
                           {"before=0,-3 after=0,1 mode=wrap", {F32()}, "mode"},
                           {"before=0,1 after=0,1 mode=edge value=1", {F32()}, "value"},
                           {"before=0,1 after=0,1 value=256", {Plain(kU8)}, "value"},
                           {"before=0,1 after=0,1 value=-1", {Plain(kU64)}, "value"},
                           {"before=0,1 after=0,1 value=0.5", {Plain(kS32)}, "value"},
                           {"before=0,1 after=0,1 value=nan", {Plain(kS32)}, "value"},
                           {"before=0,1 after=0,1 value=2", {Plain(kBool)}, "value"},
                           {"before=0,1 after=0,1 value=65520", {Plain(kF16)}, "value"},
                           {"before=1,0 after=0,0", {PerRow()}, "axis"},
                           {"before=0,1 after=0,1 y_scale=0.25 y_zero_point=3", {Q8()}, "y_scale"},
                           {"before=0,1 after=0,1 y_scale=0.5 y_zero_point=4", {Q8()}, "y_"},
                           {"before=0,1 after=0,1 y_scale=1", {Plain(kU8)}, "y_scale"},
                       });
}

TEST(Invalid, Reductions) {
  for (const char* name : {"reduce_mean", "reduce_sum", "reduce_sum_square"}) {
    ExpectRefused(name, {
                            {"", {Plain(kBool)}, "bool"},
                            {"axes=2", {F32()}, "axes"},
                            {"axes=-3", {F32()}, "axes"},
                            {"axes=0", {F32({})}, "axes"},
                            {"rounding=nearest_even", {F32()}, "rounding"},
                            {"", {PerRow()}, "x"},
                            {"y_scale=1", {F32()}, "y_scale"},
                            {"y_scale=1", {Plain(kU8)}, "y_scale"},
                            {"y_scale=0", {Q8()}, "y_scale"},
                            {"y_scale=-1", {Q8()}, "y_scale"},
                            {"axes=1 y_scale=1,2", {Q8()}, "y_"},
                            {"y_scale=1 y_zero_point=-1", {Q8()}, "y_zero_point"},
                            {"y_zero_point=1", {Q8()}, "y_scale"},
                        });
  }
  ExpectRefused("reduce_sum", {{"rounding=nearest_even", {Plain(kS32)}, "rounding"}});
  ExpectRefused("reduce_mean", {
                                   {"axes=0", {Plain(kS32, {0, 3})}, "x"},
                                   {"rounding=truncate y_scale=1", {Q8()}, "rounding"},
                               });
}

TEST(Invalid, Convert) {
  ExpectRefused("convert", {
                               {"", {F32()}, "y_dtype"},
                               {"y_dtype=u8 overflow=wrap", {F32()}, "overflow"},
                               {"y_dtype=f32 overflow=wrap", {Plain(kU8)}, "overflow"},
                               {"y_dtype=s8 overflow=wrap", {Q8()}, "overflow"},
                               {"y_dtype=bool overflow=wrap", {Plain(kU8)}, "overflow"},
                               {"y_dtype=u8 rounding=nearest_even", {Plain(kS32)}, "rounding"},
                               {"y_dtype=f16 rounding=nearest_even", {F32()}, "rounding"},
                               {"y_dtype=u8 shift=1", {F32()}, "shift"},
                               {"y_dtype=u8 shift=1", {Plain(kBool)}, "shift"},
                               {"y_dtype=u8 shift=1 y_scale=1", {Plain(kS32)}, "shift"},
                               {"y_dtype=s16 shift=16", {Plain(kU8)}, "shift"},
                               {"y_dtype=s16 shift=-1", {Plain(kU8)}, "shift"},
                               {"y_dtype=f32 y_scale=1", {F32()}, "y_"},
                               {"y_dtype=u32 y_scale=1", {F32()}, "y_"},
                               {"y_dtype=u8 y_scale=inf", {F32()}, "y_scale"},
                               {"y_dtype=u8 y_zero_point=1", {F32()}, "y_scale"},
                               {"y_dtype=s8 y_scale=1 y_zero_point=128", {F32()}, "y_zero_point"},
                               {"y_dtype=u8 y_scale=1,2", {F32()}, "y_axis"},
                               {"y_dtype=u8 y_scale=1,2 y_axis=1", {F32()}, "y_scale"},
                               {"y_dtype=f64", {Plain(kU8, {INT64_MAX / 2})}, ""},
                           });
}

TEST(Invalid, DepthwiseConv) {
  const TensorSpec x = F32({1, 2, 5, 5});
  const TensorSpec w = F32({4, 1, 3, 3});
  const TensorSpec qx = Q8(x.shape);
  const TensorSpec qw = Q8(w.shape);
  ExpectRefused("depthwise_conv",
                {
                    {"", {x}, "weights"},
                    {"", {F32(), w}, "x"},
                    {"", {Plain(kS32, x.shape), Plain(kS32, w.shape)}, "x"},
                    {"", {Plain(kU8, x.shape), Plain(kU8, w.shape)}, "x"},
                    {"", {x, F32({3, 3})}, "weights"},
                    {"", {x, F32({4, 2, 3, 3})}, "weights"},
                    {"", {x, F32({3, 1, 3, 3})}, "weights"},
                    {"", {x, F32({4, 1, 0, 3})}, "weights"},
                    {"", {x, Plain(kF16, w.shape)}, "weights"},
                    {"", {F32({1, 56, 56, 24}), F32({24, 1, 3, 3})}, "layout"},
                    {"", {x, F32({2, 1, 6, 3})}, "window"},
                    {"dilation=1,3", {x, w}, "window"},
                    {"", {F32({1, 1, 99, 99}), F32({1, 1, 64, 65})}, "weights"},
                    {"", {x, w, F32({2})}, "bias"},
                    {"", {x, w, Plain(kF64, {4})}, "bias"},
                    {"stride=1,1,1", {x, w}, "stride"},
                    {"stride=0,1", {x, w}, "stride"},
                    {"dilation=1,-1", {x, w}, "dilation"},
                    {"dilation=1,9223372036854775807", {x, w}, ""},
                    {"pad=1,1,1", {x, w}, "pad"},
                    {"pad=0,0,-1,0", {x, w}, "pad"},
                    {"pad=0,0,9223372036854775807,9223372036854775807", {x, w}, ""},
                    {"pad=1,1,1,1 auto_pad=same_upper", {x, w}, "auto_pad"},
                    {"ceil_mode=true auto_pad=same_lower", {x, w}, "ceil_mode"},
                    {"pad_mode=wrap", {x, w}, "pad_mode"},
                    {"pad=2,2,2,2 pad_mode=edge", {F32({1, 2, 0, 5}), w}, "pad_mode"},
                    {"y_scale=1", {x, w}, "y_scale"},
                    {"", {qx, qw}, "y_scale"},
                    {"y_scale=1", {qx, w}, "weights"},
                    {"y_scale=1", {qx, Plain(kU8, w.shape)}, "weights"},
                    {"y_scale=1", {qx, qw, F32({4})}, "bias"},
                    {"y_scale=1", {Q8(x.shape, {{1, 2}, {}, 1}), qw}, "x"},
                    {"y_scale=1", {qx, Q8(w.shape, {{1, 2, 3}, {}, 2})}, "weights"},
                    {"y_scale=1 y_zero_point=256", {qx, qw}, "y_zero_point"},
                });
}

TEST(Invalid, PointwiseAndSeparableConv) {
  ExpectRefused("pointwise_conv",
                {
                    {"", {F32()}, "weights"},
                    {"", {F32({3}), F32({4, 3})}, "x"},
                    {"", {F32(), F32({3})}, "weights"},
                    {"", {F32(), F32({4, 2})}, "weights"},
                    {"", {F32(), Plain(kF64, {4, 3})}, "weights"},
                    {"", {F32(), F32({4, 3}), F32({3})}, "bias"},
                    {"", {Q8(), Q8({4, 3})}, "y_scale"},
                    {"y_scale=1", {Q8(), Q8({4, 3}, {{1, 2, 3}, {}, 1})}, "weights"},
                });
  const TensorSpec x = F32({1, 2, 5, 5});
  const TensorSpec w = F32({4, 1, 3, 3});
  const Operands quantized{Q8(x.shape), Q8(w.shape), std::nullopt, Q8({3, 4})};
  ExpectRefused("separable_conv",
                {
                    {"", {x, w}, "pointwise_weights"},
                    {"", {x, w, std::nullopt, F32({3, 2})}, "pointwise_weights"},
                    {"", {x, w, std::nullopt, F32({3, 4}), F32({4})}, "pointwise_bias"},
                    {"stride=0,0", {x, w, std::nullopt, F32({3, 4})}, "stride"},
                    {"mid_scale=1", {x, w, std::nullopt, F32({3, 4})}, "mid_scale"},
                    {"y_scale=1", quantized, "mid_scale"},
                    {"mid_scale=1", quantized, "y_scale"},
                    {"mid_scale=1 mid_zero_point=-1 y_scale=1", quantized, "mid_zero_point"},
                });
}

TEST(Invalid, TransposeReshapeAndResize) {
  ExpectRefused("transpose", {
                                 {"perm=0", {F32()}, "perm"},
                                 {"perm=1,1", {F32()}, "perm"},
                                 {"perm=1,-1", {F32()}, "perm"},
                                 {"perm=0,2", {F32()}, "perm"},
                             });
  ExpectRefused("reshape", {
                               {"shape=5", {F32()}, "shape"},
                               {"shape=-1,-1", {F32()}, "shape"},
                               {"shape=-2,-3", {F32()}, "shape"},
                               {"shape=4,-1", {F32()}, "shape"},
                               {"shape=0,-1", {F32({0, 3})}, "shape"},
                               {"shape=4294967296,4294967296", {F32({0})}, ""},
                               {"shape=6,1,1,1,1,1,1,1,1,1,1", {F32()}, ""},
                               {"shape=3,2", {PerRow()}, "axis"},
                           });
  const TensorSpec x = F32({1, 2, 5, 5});
  ExpectRefused("resize", {
                              {"", {x}, "size"},
                              {"size=1,2,3", {x}, "size"},
                              {"size=2,-2", {x}, "size"},
                              {"size=4000000000,4000000000", {x}, ""},
                              {"size=2,2", {F32()}, "x"},
                              {"size=2,2", {F32({1, 2, 0, 5})}, "x"},
                              {"size=2,2", {Plain(kS32, x.shape)}, "x"},
                          });
}

}  // namespace
}  // namespace opserve::testing
