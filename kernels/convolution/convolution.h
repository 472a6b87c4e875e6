// The types, bias, activation and quantization that all convolutions share.
#pragma once

#include "absl/status/statusor.h"
#include "kernels/common/planning.h"
#include "kernels/convolution/params.h"
#include "kernels/op.h"

namespace opserve {

// The tensors of one convolution, and what errors call them.
struct Convolution {
  TensorSpec x;
  TensorSpec weights;
  std::optional<TensorSpec> bias;
  std::string prefix = "";  // Of "weights" and "bias".
  std::string output_name = "y";
};

inline Convolution ConvolutionOf(const Operands& operands) {
  return {*operands[0], *operands[1], operands[2]};
}

// The multiply-adds in which each pixel of `y` meets each weight once.
double ProductsOf(const TensorSpec& y, Layout layout, const TensorSpec& weights);

// For Op::BeforeTranspose. Switches `layout` if `perm` leads to it from the other one, and if both
// layouts are fast for the channels of `x`.
bool SwitchLayout(std::span<const int> perm, const TensorSpec& x, Layout& layout);

// Checks all but the shapes of x and the weights, and gives the output its type and quantization.
// The filters lie along `filter_axis` of the weights.
absl::StatusOr<TensorSpec> ConvolutionOutput(const Convolution& tensors, int filter_axis,
                                             Shape y_shape, const std::vector<float>& y_scale,
                                             const std::vector<int64_t>& y_zero_point);

// The least and the greatest real value that `activation` lets through.
std::pair<float, float> ClampOf(Activation activation);

ConvolutionParams ConvolutionParamsOf(const Convolution& tensors, const TensorSpec& y,
                                      int64_t filters, Activation activation);

// The BUFFERS of arithmetic.cl, whose table it adds to `plan`.
std::vector<BufferRef> ConvolutionBuffers(const Convolution& tensors, const TensorSpec& y,
                                          int64_t filters, LaunchPlan& plan);

}  // namespace opserve
