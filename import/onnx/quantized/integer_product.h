// A convolution or a matrix product of bytes, and what its kernel is to do with the sums.
#pragma once

#include <functional>

#include "import/onnx/quantized/quantized.h"
#include "kernels/ops/integer/integer.h"

namespace opserve::onnx {

class IntegerProduct {
 public:
  // Each gives nothing if the kernels cannot do it. `node` is a Conv, with float inputs of the
  // shapes of x and w.
  static std::optional<IntegerProduct> OfConv(Lowering& g, const Node& node, const Quantized& x,
                                              const Quantized& w);
  static std::optional<IntegerProduct> OfMatMul(Lowering& g, const Quantized& a,
                                                const Quantized& b);
  // Of a ConvInteger or a MatMulInteger, with scales of 1.
  static std::optional<IntegerProduct> OfIntegerNode(Lowering& g, const Node& node);

  // Each takes a step that follows into the kernel, or else changes nothing and gives false.
  bool Multiply(Lowering& g, const Value& factor);
  bool Add(Lowering& g, const Value& addend);
  bool AddToColumns(Lowering& g, const Value& list);
  bool Clip(float least, float most);
  // The result is quantized to `own`, and dequantized again, before `other` is added.
  bool AddAfterRounding(const Grid& own, const Quantized& other);

  int rank() const { return static_cast<int>(shape_.size()); }
  bool adds_after_rounding() const { return residual_.has_value(); }

  Value Sums(Lowering& g) const;
  Value Reals(Lowering& g) const;  // Not if it adds after rounding.
  Value Rounded(Lowering& g, const Grid& y) const;
  // As TFLite computes it, from the sums alone. There is a factor for all columns or for each, and
  // so it is with the s32 `bias`.
  Value InFixedPoint(Lowering& g, const IntegerEnding& ending, std::span<const FixedPoint> factors,
                     const Value& bias) const;

 private:
  struct Bounds {
    float least = -INFINITY, most = INFINITY;

    bool open() const { return least == -INFINITY && most == INFINITY; }
    // In steps from the zero point.
    Bounds On(const Grid& grid) const;
  };

  struct Residual {
    Value stored;
    Grid grid, own;
    Bounds bounds = {};
  };

  // Sets all but the operator, x and the shape. `axis` of the weights counts the columns. Gives
  // their zero points, or nothing.
  std::optional<Value> TakeParameters(Lowering& g, const Quantized& x, const Quantized& w,
                                      int axis);
  void PackWeights(Lowering& g, const Value& matrices, const Value& zero_points);
  Value ForEachMatrix(Lowering& g, const Value& list) const;
  Value Run(Lowering& g, const IntegerEnding& ending, const std::optional<Value>& scale,
            const std::optional<Value>& bias, const std::optional<Value>& shift = {}) const;

  std::function<OpPtr(const IntegerEnding&)> make_;
  Value x_, zero_point_;
  std::vector<std::optional<Value>> weights_;  // The last operands.
  Shape shape_;
  int column_axis_ = 0;
  int64_t matrices_ = 1;  // That have the same columns.
  bool takes_residual_ = true;
  Value scale_, bias_;
  Bounds bounds_;
  std::optional<Residual> residual_;
};

}  // namespace opserve::onnx
