#include "import/onnx/incidental.h"

#include <set>

#include "kernels/operators.h"
#include "kernels/ops/map/expression.h"
#include "kernels/ops/views/views.h"

namespace opserve::onnx {

std::vector<std::pair<OpPtr, TensorSpec>> IncidentalOps(const Graph& example) {
  const Shape square{64, 64};
  const View whole = View::Dense(square);
  std::vector<std::pair<OpPtr, TensorSpec>> ops;
  const TensorSpec floats{DType::kF32, square}, integers{DType::kS64, square};
  ops.emplace_back(MakeAssembleOp(floats, {{whole, whole}}), floats);
  for (const TensorSpec& x : {floats, integers}) {
    ops.emplace_back(MakeExpressionOp({x, x.dtype, {whole}, {Expression::Step::Read(0)}}), x);
  }
  std::set<DType> types;
  for (const Graph::Value& value : example.values) types.insert(value.spec.dtype);
  for (const DType type : {DType::kF16, DType::kBF16, DType::kF32}) {
    if (types.contains(type))
      ops.emplace_back(MakeOp(TransposeOptions{{1, 0}}), TensorSpec{type, square});
  }
  return ops;
}

}  // namespace opserve::onnx
