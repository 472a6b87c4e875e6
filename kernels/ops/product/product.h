// The matrix product of models, which is also their dense and grouped convolution.
#pragma once

#include <variant>

#include "kernels/activation/activation.h"
#include "kernels/op.h"
#include "kernels/ops/product/params.h"
#include "kernels/view.h"

namespace opserve {

// Copies the matrices of a view [matrices..., depth..., columns] into the panels that products
// read: [matrices, panels, depth, PANEL]. The depth has `depth_axes` axes.
OpPtr MakePackOp(View view, int depth_axes);

// One spatial axis of a convolution.
struct Sliding {
  int64_t pixels = 1;
  int64_t step = 0;  // The elements from one pixel to the next.
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
};

// y[i..., n] = activation(scale * Σk a[i..., k] * b[i...][k, n] + bias[i..., n] + residual[i...,
// n])
//
// The operands are the buffers of a, the packed b, the bias and the residual. No length is 0.
struct MatrixProduct {
  View a;  // [outer..., channels]
  View b;  // [outer...]: where each packed matrix starts.
  int64_t columns = 1;
  std::optional<View> bias = {};  // These two have the shape of y.
  std::optional<View> residual = {};

  // A convolution's outer axes are [images, one for each of these..., groups]. `a` does not move
  // along the spatial ones, and k counts the taps and then the channels.
  std::vector<Sliding> windows = {};

  // Only for the types that are summed in f32.
  float scale = 1;
  FusedActivation activation = {};
};

// For floats, and integers of 32 or 64 bits.
OpPtr MakeProductOp(MatrixProduct product);

// The rest is for feeds.h and errands.h.

struct GatedRows {
  int64_t count;
};
// What a CPU computes a from. The buffer `a` is then the x of that step.
using ProductFeed = std::variant<std::monostate, FilterWindow, GatedRows>;

struct ProductBuffers {
  BufferRef a, b = {}, bias = {}, residual = {};
  BufferRef feed_weights = {}, feed_bias = {};
  BufferRef y = {BufferRef::Kind::kOutput};
};

// `largest` is as for a ProgramBuilder.
Launch CallProductOnCpu(DType type, const MatrixProductParams& p, const ProductBuffers& buffers,
                        int64_t groups, int64_t largest, const DeviceTraits& device);

absl::StatusOr<Launch> PlanProduct(const MatrixProduct& product, const Invocation& call,
                                   ProductBuffers buffers, const ProductFeed& feed,
                                   const DeviceTraits& device);

}  // namespace opserve
