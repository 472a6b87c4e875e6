// The types, bias, activation and quantization that all convolutions share.
#pragma once

#include "absl/status/statusor.h"
#include "kernels/common/planning.h"
#include "kernels/convolution/params.h"

namespace opserve {

// The tensors of one convolution, and what errors call them.
struct Convolution {
  TensorSpec x;
  TensorSpec weights;
  std::optional<TensorSpec> bias;
  std::string prefix = "";  // Of "weights" and "bias".
  std::string output_name = "y";
};

// Checks all but the shapes of x and the weights, and gives the output its type and quantization.
// The filters lie along `filter_axis` of the weights.
absl::StatusOr<TensorSpec> ConvolutionOutput(const Convolution& tensors, int filter_axis,
                                             Shape y_shape, const std::vector<float>& y_scale,
                                             const std::vector<int64_t>& y_zero_point);

ConvolutionParams ConvolutionParamsOf(const Convolution& tensors, const TensorSpec& y,
                                      int64_t filters, Activation activation);

// The BUFFERS of arithmetic.cl, whose table it adds to `plan`.
std::vector<BufferRef> ConvolutionBuffers(const Convolution& tensors, const TensorSpec& y,
                                          int64_t filters, LaunchPlan& plan);

}  // namespace opserve
