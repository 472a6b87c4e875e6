// Awkward shapes get the kernels that are made for them. Any other would be right, but slow.

#include <gtest/gtest.h>

#include "kernels/operators.h"
#include "tests/kernels/harness.h"

namespace opserve::testing {
namespace {

using enum DType;
using enum KernelShape;

std::string KernelOf(KernelShape shape, const Operation& operation, const Operands& operands) {
  return Plan(operation, operands, 1, TraitsFor(shape)).value().launches.back().kernel;
}

std::string DepthwiseKernelOf(KernelShape shape, DType type, int64_t channels, int64_t multiplier,
                              PadMode mode = PadMode::kConstant) {
  DepthwiseConvOptions options{.layout = Layout::kNhwc, .pad = Shape(4, 1)};
  options.pad_mode = mode;
  return KernelOf(
      shape, options,
      {TensorSpec{type, {2, 101, 203, channels}}, TensorSpec{type, {3, 3, channels * multiplier}}});
}

TEST(KernelChoice, FewChannelsAreOneRunWithTheWidth) {
  for (const int64_t channels : {2, 3, 5, 7}) {
    for (const int64_t multiplier : {1, 2}) {
      EXPECT_EQ(DepthwiseKernelOf(kGpu, kF16, channels, multiplier), "depthwise_flat");
    }
    EXPECT_EQ(DepthwiseKernelOf(kCpu, kF32, channels, 1), "depthwise_runs");
  }
  EXPECT_EQ(DepthwiseKernelOf(kGpu, kF32, 3, 1), "depthwise_flat");
  EXPECT_EQ(DepthwiseKernelOf(kGpu, kF16, 3, 1, PadMode::kReflect), "depthwise_flat");
  EXPECT_EQ(DepthwiseKernelOf(kGpu, kF16, 32, 1), "depthwise_vectors");
}

TEST(KernelChoice, OddRowsOfHalvesAreOneRunOnAGpu) {
  const DepthwiseConvOptions options{.layout = Layout::kNchw, .pad = Shape(4, 1)};
  EXPECT_EQ(
      KernelOf(kGpu, options, {TensorSpec{kF16, {2, 8, 61, 61}}, TensorSpec{kF16, {8, 3, 3}}}),
      "depthwise_flat");
}

TEST(KernelChoice, WidePixelsAreResizedStraightFromMemory) {
  const Operands wide{TensorSpec{kF32, {1, 20, 20, 600}}}, narrow{TensorSpec{kF32, {1, 20, 20, 3}}};
  const ResizeOptions plain{{15, 15}, Layout::kNhwc, false}, smooth{{15, 15}, Layout::kNhwc, true};
  for (const KernelShape shape : {kCpu, kGpu}) {
    EXPECT_EQ(KernelOf(shape, plain, wide), "resize_pixels");
    EXPECT_EQ(KernelOf(shape, plain, narrow), "resize");
  }
  EXPECT_EQ(KernelOf(kGpu, smooth, wide), "resize_pixels");
}

}  // namespace
}  // namespace opserve::testing
