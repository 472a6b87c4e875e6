// Batch norm, for the convolutions that take it into their weights.
#pragma once

#include "import/onnx/lowering.h"
#include "import/onnx/node.h"

namespace opserve::onnx {

// (x - mean) * factor + bias
struct BatchNorm {
  // The inputs from `first` on are the scale, the bias, the mean and the variance.
  BatchNorm(Lowering& g, const Node& node, size_t first, float epsilon);

  // The channels are `axis` of x.
  Value Apply(Lowering& g, const Value& x, int axis) const;

  Value mean, factor, bias;
};

}  // namespace opserve::onnx
