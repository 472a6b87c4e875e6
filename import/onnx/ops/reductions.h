// Reductions, for the operators that are made of them.
#pragma once

#include <vector>

#include "import/onnx/lowering.h"
#include "kernels/ops/fold/fold.h"

namespace opserve::onnx {

enum class Aggregate {
  kSum,
  kMean,
  kSumSquare,
  kProd,
  kMax,
  kMin,
  kL1,
  kL2,
  kLogSum,
  kLogSumExp,
};

// Over the listed `axes`, which may be negative, and over none if there are none. The result has
// the type of x. A transposed x is read as it lies.
Value Reduce(Lowering& g, Aggregate aggregate, const Value& x, const std::vector<int64_t>& axes,
             bool keep_dims);

// The results of MakeFold over these axes, which get the length 1.
std::vector<Value> Fold(Lowering& g, FoldKind kind, const Value& x,
                        const std::vector<int64_t>& axes);

}  // namespace opserve::onnx
