// One operation that stands for two must give the very same bytes.
#include "opserve/attributes.h"
#include "selftest/cases.h"
#include "tests/kernels/harness.h"
#include "tests/kernels/settings.h"
#include "tests/support/status_matchers.h"

namespace opserve::testing {
namespace {

class Fusion : public ::testing::TestWithParam<KernelShape> {
 protected:
  // `inputs` are x, and the other operands of `second`.
  void ExpectSameBytes(const Operation& first, const Operation& second, const Operation& fused,
                       reference::Inputs inputs) {
    SCOPED_TRACE(Case({fused, inputs}).ToString() + "\nfor " + ToString(first) + " and " +
                 ToString(second));
    ASSERT_OK_AND_ASSIGN(const Tensor at_once, RunAlone(fused, inputs, traits_));
    ASSERT_OK_AND_ASSIGN(inputs[0], RunAlone(first, {inputs[0]}, traits_));
    ASSERT_OK_AND_ASSIGN(const Tensor in_turn, RunAlone(second, inputs, traits_));
    EXPECT_OK(CheckIdentical(at_once, in_turn));
  }

  // Mostly a border round the pictures, but also pads that no convolution can absorb.
  PadOptions DrawPad(Layout layout) {
    PadOptions pad{Shape(4), Shape(4)};
    const size_t height = layout == Layout::kNchw ? 2 : 1;
    for (const size_t axis : {height, height + 1}) {
      pad.before[axis] = draw_.OneIn(10) ? -1 : draw_.Int(0, 3);
      pad.after[axis] = draw_.Int(0, 7);
    }
    if (draw_.OneIn(10)) pad.after[0] = 1;
    if (draw_.OneIn(2)) {
      pad.mode = static_cast<PadMode>(draw_.Int(1, 4));
    } else if (draw_.OneIn(3)) {
      pad.value = draw_.Int(0, 1);
    }
    return pad;
  }

  DepthwiseConvOptions DrawDepthwise(Layout layout) {
    DepthwiseConvOptions conv{.layout = layout, .weights_layout = WeightsLayout::kOihw};
    conv.stride = {draw_.Int(1, 3), draw_.Int(1, 3)};
    if (draw_.OneIn(3)) conv.pad_mode = draw_.Pick({PadMode::kEdge, PadMode::kReflect});
    if (draw_.OneIn(6)) {
      conv.auto_pad = draw_.Pick({AutoPad::kSameUpper, AutoPad::kSameLower});
      return conv;
    }
    conv.ceil_mode = draw_.OneIn(4);
    if (draw_.OneIn(3)) conv.pad = {1, 0, 2, 1};
    return conv;
  }

  const Settings settings_ = ReadSettings();
  const DeviceTraits traits_ = TraitsFor(GetParam());
  Draw draw_{settings_.seed, "fusion", settings_.small};
};

TEST_P(Fusion, OfPadAndDepthwiseKeepsTheBytes) {
  int fusions = 0;
  for (int i = 0; i < (settings_.small ? 40 : 300 * settings_.scale) && !HasFailure(); ++i) {
    const bool quantized = draw_.OneIn(3);
    const Layout layout = quantized || draw_.OneIn(2) ? Layout::kNhwc : Layout::kNchw;
    const PadOptions pad = DrawPad(layout);
    DepthwiseConvOptions conv = DrawDepthwise(layout);
    TensorSpec x{DType::kF32, {2, 5, draw_.Int(5, 9), 5}};
    // On a GPU 3x2 needs a program for each stride, where 4x2 shares one.
    TensorSpec weights{DType::kF32, {5, 1, settings_.all ? 3 : 4, 2}};
    if (quantized) {
      x = {DType::kU8, x.shape, {{1}, {draw_.Pick({0, 100})}}};
      weights = {DType::kS8, weights.shape, {{1}, {0}}};
      conv.y_scale = {400};
      conv.y_zero_point = {128};
    }
    if (const OpPtr fused = MakeOp(conv)->Absorb(*MakeOp(pad), x)) {
      ExpectSameBytes(pad, conv, *fused->operation(), {draw_.Values(x), draw_.Values(weights)});
      ++fusions;
    }
  }
  EXPECT_GT(fusions, 0);
}

TEST_P(Fusion, OfPadAndSeparableKeepsTheBytes) {
  const PadOptions pad{{0, 0, 1, 1}, {0, 0, 1, 1}};
  const Tensor x = draw_.Values({DType::kF32, {1, 3, 9, 8}});
  const OpPtr fused = MakeOp(SeparableConvOptions{})->Absorb(*MakeOp(pad), x.spec);
  ASSERT_TRUE(fused != nullptr);
  ExpectSameBytes(pad, SeparableConvOptions{}, *fused->operation(),
                  {x, draw_.Values({DType::kF32, {3, 1, 3, 3}}), std::nullopt,
                   draw_.Values({DType::kF32, {5, 3}})});
}

TEST_P(Fusion, OfPadAndConvKeepsTheBytes) {
  int fusions = 0;
  for (int i = 0; i < (settings_.small ? 10 : 60 * settings_.scale) && !HasFailure(); ++i) {
    const Layout layout = draw_.Pick({Layout::kNchw, Layout::kNhwc});
    const PadOptions pad = DrawPad(layout);
    const ConvOptions conv{.layout = layout,
                           .weights_layout = WeightsLayout::kOihw,
                           .stride = {draw_.Int(1, 3), draw_.Int(1, 3)},
                           .groups = 2};
    const TensorSpec x{DType::kF32, {2, 6, draw_.Int(5, 9), 6}};
    if (const OpPtr fused = MakeOp(conv)->Absorb(*MakeOp(pad), x)) {
      ExpectSameBytes(pad, conv, *fused->operation(),
                      {draw_.Values(x), draw_.Values({DType::kF32, {10, 3, 3, 2}})});
      ++fusions;
    }
  }
  EXPECT_GT(fusions, 0);
}

TEST_P(Fusion, SeparableEqualsItsTwoStages) {
  for (const DType type : {DType::kF32, DType::kF16}) {
    const Tensor x = draw_.Values({type, {2, 9, 7, 5}});
    const Tensor filters = draw_.Values({type, {1, 3, 3, 10}});
    const Tensor matrix = draw_.Values({type, {7, 10}});
    const Tensor bias = draw_.Values({type, {7}});
    ASSERT_OK_AND_ASSIGN(const Tensor mid,
                         RunAlone(DepthwiseConvOptions{Layout::kNhwc}, {x, filters}, traits_));
    ASSERT_OK_AND_ASSIGN(const Tensor in_turn, RunAlone(PointwiseConvOptions{Layout::kNhwc},
                                                        {mid, matrix, bias}, traits_));
    ASSERT_OK_AND_ASSIGN(const Tensor at_once,
                         RunAlone(SeparableConvOptions{Layout::kNhwc},
                                  {x, filters, std::nullopt, matrix, bias}, traits_));
    EXPECT_OK(CheckIdentical(at_once, in_turn)) << Name(type);
  }
}

INSTANTIATE_TEST_SUITE_P(, Fusion, ::testing::ValuesIn(TestShapes()),
                         [](const auto& test) { return std::string(NameOf(test.param)); });

}  // namespace
}  // namespace opserve::testing
