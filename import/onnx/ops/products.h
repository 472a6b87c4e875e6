// Matrix products, for the operators that are made of them.
#pragma once

#include <optional>

#include "import/onnx/lowering.h"
#include "import/onnx/node.h"
#include "kernels/ops/product/product.h"

namespace opserve::onnx {

// What follows a product: activation(scale * product + bias + residual), by broadcasting.
struct ProductEnding {
  float scale = 1;
  std::optional<Value> bias = {};
  std::optional<Value> residual = {};
  FusedActivation activation = {};
};

// As NumPy's matmul, for any type of number. A constant b is packed once.
Value MatMul(Lowering& g, const Value& a, const Value& b, const ProductEnding& ending = {});

// The rest is for those who describe a product of their own.

// The inputs and attributes in which a Conv or a MatMul has what was fused into it.
inline constexpr size_t kFusedBias = 2, kFusedResidual = 3, kFusedBatchNorm = 4;
inline constexpr char kFusedActivation[] = "opserve.activation", kFusedLeast[] = "opserve.least",
                      kFusedMost[] = "opserve.most", kFusedEpsilon[] = "opserve.epsilon";
// Numbers that rescale a convolution before its residual, and any product after its activation.
inline constexpr char kFusedScale[] = "opserve.scale", kFusedShift[] = "opserve.shift",
                      kFusedLastScale[] = "opserve.last_scale",
                      kFusedLastShift[] = "opserve.last_shift";
ProductEnding FusedEnding(const Node& node);

// The ending as maps.
Value ApplyEnding(Lowering& g, Value product, const ProductEnding& ending);

// Whether the store of a product with the result `y` can apply all of the ending.
bool FitsStore(const ProductEnding& ending, const TensorSpec& y);

// The matrices of [matrices..., depth..., columns] in panels, and a view [matrices...] of where
// each starts. Those that repeat are packed once. `b` is not empty.
struct PackedMatrices {
  Value panels;
  View starts;
};
PackedMatrices PackMatrices(Lowering& g, Value b, int depth_axes = 1);

// As MatrixProduct says. The addends of the ending have the shape of the result.
Value RunProduct(Lowering& g, const Value& a, const PackedMatrices& b, int64_t columns,
                 const ProductEnding& ending, std::vector<Sliding> windows = {});

}  // namespace opserve::onnx
