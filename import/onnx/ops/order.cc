// The operators whose results depend on the order of an axis.

#include "import/onnx/operator_table.h"
#include "kernels/ops/order/scan.h"
#include "kernels/ops/order/top_k.h"

namespace opserve::onnx {
namespace {

// The result is sorted even where the model does not ask for that.
Values LowerTopK(Lowering& g, const Node& node) {
  const Value& x = node.input(0);
  const int axis = x.Axis(node.Int("axis", -1));
  const int64_t k = node.opset() < 10 ? node.Int("k") : node.IntOf(1);
  if (k < 0 || k > x.length(axis)) {
    Refuse("k is ", k, ", but axis ", axis, " of X ", ToString(x.shape()), " has the length ",
           x.length(axis));
  }
  const Values top = g.Run(MakeTopK(k, node.Int("largest", 1) != 0), {AxisMoved(x, axis, -1)});
  return {AxisMoved(top[0], -1, axis), AxisMoved(top[1], -1, axis)};
}

Values LowerRunningTotal(Lowering& g, const Node& node) {
  const Value& x = node.input(0);
  if (x.dtype == DType::kBool) Refuse("x is ", ToString(x.spec()), "; it must hold numbers");
  return g.Run(MakeScan({.axis = x.Axis(node.IntOf(1)),
                         .product = node.type() == "CumProd",
                         .exclusive = node.Int("exclusive", 0) != 0,
                         .reverse = node.Int("reverse", 0) != 0}),
               {x});
}

}  // namespace

void AddOrderOperators(OperatorTable& table) {
  table["TopK"] = {LowerTopK, {"axis", "k", "largest", "sorted"}};
  table["CumSum"] = table["CumProd"] = {LowerRunningTotal, {"exclusive", "reverse"}};
}

}  // namespace opserve::onnx
