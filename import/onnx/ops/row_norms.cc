// The norms that one launch computes for each row: layer, RMS and Lp.
#include <algorithm>

#include "import/onnx/operator_table.h"
#include "import/onnx/ops/reductions.h"
#include "kernels/ops/row_norm/row_norm.h"

namespace opserve::onnx {
namespace {

// The permutation that makes rows of the listed axes, and keeps the others as they lie in memory.
struct RowOrder {
  RowOrder(const Value& x, const Shape& axes) : shape(x.shape()) {
    const std::vector<bool> listed = ListedAxes(x, axes);
    std::ranges::copy_if(x.view.Order(), std::back_inserter(perm),
                         [&](int a) { return !listed[a]; });
    outer = static_cast<int>(perm.size());
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (listed[axis]) perm.push_back(axis);
    }
  }

  Value Rows(const Value& x) const { return {x.dtype, x.view.Transposed(perm), x.storage}; }
  Value Restored(const Value& y) const {
    return {y.dtype, y.view.Transposed(InverseOf(perm)), y.storage};
  }

  // The one row that `parameter` is for all rows of x, if it has its type.
  std::optional<Value> OnlyRow(const Value& parameter, DType type) const {
    if (parameter.dtype != type || BroadcastShape(shape, parameter.shape()) != shape) return {};
    Value row = Rows(Broadcast(parameter, shape));
    for (int axis = 0; axis < outer; ++axis) {
      if (row.length(axis) > 1 && row.view.strides[axis] != 0) return std::nullopt;
      row = Sliced(row, axis, 0, 1);
    }
    return row;
  }

  Shape shape;
  std::vector<int> perm;
  int outer;
};

// Inputs 1 and 2 are the scale and the bias. It gives y, the mean and the inverse deviation.
Values Standardized(Lowering& g, const Node& node, const Shape& axes, bool centered) {
  const Value& x = node.input(0);
  ExpectFloat("X", x);
  std::optional<Value> scale = node.optional_input(1), bias = node.optional_input(2);
  const Value none = x.elements() > 0 ? x : Reduce(g, Aggregate::kMean, x, axes, true);
  Values results{x, none, none};
  if (x.elements() > 0) {
    const RowOrder order(x, axes);
    const auto take = [&](std::optional<Value>& parameter) {
      std::optional<Value> row = parameter ? order.OnlyRow(*parameter, x.dtype) : std::nullopt;
      if (row) parameter.reset();
      return row;
    };
    const std::optional<Value> scale_row = take(scale);
    const std::optional<Value> bias_row = scale ? std::nullopt : take(bias);
    results = g.Run(MakeStandardizeRows(order.outer, centered, node.Float("epsilon", 1e-5F)),
                    {order.Rows(x), scale_row, bias_row});
    for (Value& y : results) y = order.Restored(y);
  }
  if (scale) results[0] = g.Map(Fn::kMul, {results[0], *scale});
  if (bias) results[0] = g.Map(Fn::kAdd, {results[0], *bias});
  return results;
}

Values LowerLayerNorm(Lowering& g, const Node& node) {
  const Value& x = node.input(0);
  const Shape axes = AxesFrom(x, x.Axis(node.Int("axis", -1)));
  const Values y = Standardized(g, node, axes, node.type() == "LayerNormalization");
  const DType stash = node.Type("stash_type", DType::kF32);
  return {y[0], g.Cast(y[1], stash), g.Cast(y[2], stash)};
}

Values LowerFusedNorm(Lowering& g, const Node& node) {
  return Standardized(g, node, node.Ints("axes"), node.Int("centered") != 0);
}

Values LowerLpNorm(Lowering& g, const Node& node) {
  const Value& x = node.input(0);
  ExpectFloat("input", x);
  const int64_t power = node.Int("p", 2);
  if (power != 1 && power != 2) Refuse("p is ", power, "; it must be 1 or 2");
  const RowOrder order(x, {node.Int("axis", -1)});
  if (x.elements() == 0) return {x};
  const OpPtr op = MakeLpNormalizeRows(order.outer, static_cast<int>(power));
  return {order.Restored(g.Run(op, {order.Rows(x)})[0])};
}

}  // namespace

void AddRowNormsOperators(OperatorTable& table) {
  table["LayerNormalization"] =
      table["RMSNormalization"] = {LowerLayerNorm, {"axis", "epsilon", "stash_type"}};
  table["LpNormalization"] = {LowerLpNorm, {"axis", "p"}};
  table["opserve.Normalize"] = {.lower = LowerFusedNorm, .fused = true};
}

}  // namespace opserve::onnx
