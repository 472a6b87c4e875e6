#include "import/onnx/ops/softmax.h"

#include "import/onnx/operator_table.h"
#include "import/onnx/ops/reductions.h"
#include "kernels/common/planning.h"
#include "kernels/ops/row_norm/row_norm.h"

namespace opserve::onnx {
namespace {

using AlongOneAxis = Value (*)(Lowering&, const Value&, int64_t);

Value Hardmax(Lowering& g, const Value& x, int64_t axis) {
  if (x.elements() == 0) return x;
  const Value positions = AlongAxis(g.Iota(x.length(axis)), x, x.Axis(axis));
  return g.Cast(g.Map(Fn::kEqual, {Fold(g, FoldKind::kFirstMax, x, {axis})[0], positions}),
                x.dtype);
}

Value AsInOpset(Lowering& g, AlongOneAxis function, const Value& x, int64_t signed_axis,
                int opset) {
  const int axis = x.Axis(signed_axis);
  if (opset >= 13 || axis == x.rank() - 1) return function(g, x, axis);
  const Shape rows{Product(x.shape(), 0, axis), Product(x.shape(), axis, x.rank())};
  return g.Reshape(function(g, g.Reshape(x, rows), 1), x.shape());
}

Operator RowOperator(AlongOneAxis function) {
  const auto lower = [function](Lowering& g, const Node& node) -> Values {
    const int64_t axis = node.Int("axis", node.opset() < 13 ? 1 : -1);
    return {AsInOpset(g, function, node.input(0), axis, node.opset())};
  };
  return {lower, {"axis"}};
}

}  // namespace

Value Softmax(Lowering& g, const Value& x, int64_t axis) {
  ExpectFloat("input", x);
  const AsStored stored(x);
  return stored.Restored(g.Run(SoftmaxOptions{stored.PlaceOf(x.Axis(axis))}, {stored.value}));
}

Value LogSoftmax(Lowering& g, const Value& x, int64_t axis) {
  ExpectFloat("input", x);
  const Value rows = AxisMoved(x, axis, -1);
  if (x.elements() == 0) return x;
  return AxisMoved(g.Run(MakeLogSoftmaxRows(x.rank() - 1), {rows})[0], -1, axis);
}

Value SoftmaxOfOpset(Lowering& g, const Value& x, int64_t axis, int opset) {
  return AsInOpset(g, Softmax, x, axis, opset);
}

void AddSoftmaxOperators(OperatorTable& table) {
  table["Softmax"] = RowOperator(Softmax);
  table["LogSoftmax"] = RowOperator(LogSoftmax);
  table["Hardmax"] = RowOperator(Hardmax);
}

}  // namespace opserve::onnx
