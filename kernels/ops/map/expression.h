// A map: one scalar expression, computed for each element of strided and broadcast operands.
#pragma once

#include <array>

#include "kernels/model_op.h"
#include "kernels/ops/map/functions.h"
#include "kernels/view.h"
#include "opserve/scalar.h"

namespace opserve {

struct Expression {
  struct Step {
    enum class Kind { kFunction, kRead, kNumber, kNarrow };

    static Step Function(Fn function, std::array<int, 3> steps) {
      return {.kind = Kind::kFunction, .function = function, .arguments = steps};
    }
    static Step Read(int operand) { return {.kind = Kind::kRead, .operand = operand}; }
    static Step Number(Scalar number) { return {.kind = Kind::kNumber, .number = number}; }
    // What an element of `type` would keep of an earlier step.
    static Step Narrow(int step, DType type) {
      return {.kind = Kind::kNarrow, .arguments = {step}, .type = type};
    }

    Kind kind;
    Fn function = Fn::kIdentity;
    std::array<int, 3> arguments = {};  // Earlier steps.
    int operand = 0;
    Scalar number = {};
    DType type = DType::kF32;
  };

  TensorSpec y;
  DType computes_in;        // f32, f64, s64 or u64.
  std::vector<View> views;  // Of each operand's buffer, with the shape of y.
  std::vector<Step> steps;  // y is the last.

  // Whether one launch can compute it.
  bool Fits() const;
};

// `expression` fits.
OpPtr MakeExpressionOp(Expression expression);

// Null unless `op` is a map.
const Expression* ExpressionOf(const Op& op);

}  // namespace opserve
