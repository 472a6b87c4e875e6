#include "import/onnx/ops/reductions.h"

#include <cmath>

#include "import/onnx/operator_table.h"
#include "kernels/common/planning.h"
#include "kernels/ops/product/errands.h"

namespace opserve::onnx {
namespace {

// What an empty list of terms gives.
Scalar EmptyAggregate(Aggregate aggregate, DType type) {
  using enum Aggregate;
  if (aggregate == kProd) return int64_t{1};
  if (aggregate == kMin) return IsFloat(type) ? Scalar(INFINITY) : MaxOf(type);
  if (aggregate == kMax || aggregate == kLogSum || aggregate == kLogSumExp) {
    return IsFloat(type) ? Scalar(-INFINITY) : MinOf(type);
  }
  return aggregate == kMean && IsFloat(type) ? Scalar(NAN) : int64_t{0};
}

// Shape arithmetic, like the product of some lengths.
Value ReducedOnHost(Lowering& g, Fn function, Value x, const Shape& axes) {
  for (const int64_t axis : axes) {
    Value y = Sliced(x, axis, 0, 1);
    for (int64_t i = 1; i < x.length(axis); ++i) y = g.Map(function, {y, Sliced(x, axis, i, 1)});
    x = y;
  }
  return x;
}

// Where `axes` of x lie in its stored form.
Shape PlacesOf(const AsStored& stored, const Value& x, const Shape& axes) {
  const std::vector<bool> listed = ListedAxes(x, axes);
  Shape places;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (listed[axis]) places.push_back(stored.PlaceOf(axis));
  }
  return places;
}

template <class Options>
Value Summed(Lowering& g, const Value& x, const Shape& axes) {
  const AsStored stored(x);
  const ReduceOptions options{.axes = PlacesOf(stored, x, axes), .keep_dims = true};
  return g.Cast(stored.Restored(g.Run(Options{options}, {stored.value})), x.dtype);
}

// The usual mean is over the pixels of f32 images whose channels lie last. `axes` has at least one.
Value Averaged(Lowering& g, const Value& x, const Shape& axes) {
  const AsStored stored(x);
  const Shape places = PlacesOf(stored, x, axes);
  const int first = static_cast<int>(std::ranges::min(places));
  const int end = static_cast<int>(std::ranges::max(places)) + 1;
  const Shape& lengths = stored.value.shape();
  Shape shape = lengths;
  for (const int64_t place : places) shape[place] = 1;
  const Shape matrices{Product(lengths, 0, first), Product(lengths, first, end),
                       Product(lengths, end, x.rank())};
  if (x.dtype != DType::kF32 || Product(shape, first, end) > 1 || matrices[2] == 1) {
    return Summed<ReduceMeanOptions>(g, x, axes);
  }
  const Value means = g.Run(MakeColumnMeanOp(), {g.Reshape(stored.value, matrices)})[0];
  return stored.Restored(g.Reshape(means, shape));
}

// x is not empty, and the result keeps its axes.
Value Aggregated(Lowering& g, Aggregate aggregate, const Value& x, const Shape& axes) {
  using enum Aggregate;
  static const std::map<Aggregate, Fn> kSteps{
      {kSum, Fn::kAdd}, {kProd, Fn::kMul}, {kMax, Fn::kMax}, {kMin, Fn::kMin}};
  if (kSteps.contains(aggregate) && (axes.empty() || (x.known() && !IsFloat(x.dtype)))) {
    return ReducedOnHost(g, kSteps.at(aggregate), x, axes);
  }
  const auto sum = [&](const Value& terms) { return Aggregated(g, kSum, terms, axes); };
  switch (aggregate) {
    case kSum:
      return Summed<ReduceSumOptions>(g, x, axes);
    case kMean: {
      if (IsFloat(x.dtype) && !axes.empty()) return Averaged(g, x, axes);
      const Value total = sum(IsFloat(x.dtype) ? x : g.Cast(x, DType::kS64));
      const int64_t terms = x.elements() / total.elements();
      return g.Map(Fn::kDiv, {total, static_cast<double>(terms)}, x.dtype);
    }
    case kSumSquare:
      return axes.empty() ? g.Map(Fn::kMul, {x, x}) : Summed<ReduceSumSquareOptions>(g, x, axes);
    case kProd:
      return Fold(g, FoldKind::kProduct, x, axes)[0];
    case kMax:
      return Fold(g, FoldKind::kMax, x, axes)[0];
    case kMin:
      return Fold(g, FoldKind::kMin, x, axes)[0];
    case kL1:
      return sum(g.Map(Fn::kAbs, {x}));
    case kL2:
      return g.Map(Fn::kSqrt, {Aggregated(g, kSumSquare, g.Cast(x, RealType(x)), axes)}, x.dtype);
    case kLogSum:
      return g.Map(Fn::kLog, {sum(g.Cast(x, RealType(x)))}, x.dtype);
    case kLogSumExp:
      break;
  }
  // An infinite maximum would turn its own term into NaN.
  const Value most = g.Cast(Aggregated(g, kMax, x, axes), RealType(x));
  const Value finite = g.Map(Fn::kLess, {g.Map(Fn::kAbs, {most}), double{INFINITY}});
  const Value shift = g.Map(Fn::kWhere, {finite, most, 0.0});
  const Value total = sum(g.Map(Fn::kExp, {g.Map(Fn::kSub, {x, shift})}));
  return g.Map(Fn::kAdd, {g.Map(Fn::kLog, {total}), shift}, x.dtype);
}

Operator Reduction(Aggregate aggregate) {
  const auto lower = [aggregate](Lowering& g, const Node& node) -> Values {
    const int since = aggregate == Aggregate::kSum ? 13 : 18;
    Shape axes = node.IntsSince(since, "axes", 1).value_or(Shape());
    if (axes.empty() && node.Int("noop_with_empty_axes", 0) == 0) axes = AxesFrom(node.input(0), 0);
    return {Reduce(g, aggregate, node.input(0), axes, node.Int("keepdims", 1) != 0)};
  };
  return {lower, {"axes", "keepdims", "noop_with_empty_axes"}};
}

Operator IndexSearch(FoldKind first, FoldKind last) {
  const auto lower = [=](Lowering& g, const Node& node) -> Values {
    const Value& x = node.input(0);
    const int axis = x.Axis(node.Int("axis", 0));
    if (x.length(axis) == 0) Refuse("axis ", axis, " of ", ToString(x.shape()), " is empty");
    const Value y =
        x.elements() == 0
            ? g.Cast(Sliced(x, axis, 0, 1), DType::kS64)
            : Fold(g, node.Int("select_last_index", 0) != 0 ? last : first, x, {axis})[0];
    return {node.Int("keepdims", 1) != 0 ? y : Squeezed(y, axis)};
  };
  return {lower, {"axis", "keepdims", "select_last_index"}};
}

}  // namespace

std::vector<Value> Fold(Lowering& g, FoldKind kind, const Value& x, const Shape& axes) {
  const AsStored stored(x);
  std::vector<bool> reduced(x.rank());
  for (const int64_t axis : axes) reduced[stored.PlaceOf(x.Axis(axis))] = true;
  std::vector<Value> results = g.Run(MakeFold(kind, reduced), {stored.value});
  for (Value& y : results) y = stored.Restored(y);
  return results;
}

Value Reduce(Lowering& g, Aggregate aggregate, const Value& x, const Shape& axes, bool keep_dims) {
  const std::vector<bool> listed = ListedAxes(x, axes);
  Shape shape = x.shape();
  for (const int64_t axis : axes) shape[x.Axis(axis)] = 1;
  Value y = x.elements() == 0 ? g.Full(x.dtype, shape, EmptyAggregate(aggregate, x.dtype))
                              : Aggregated(g, aggregate, x, axes);
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (listed[axis] && !keep_dims) y = Squeezed(y, axis);
  }
  return y;
}

void AddReductionsOperators(OperatorTable& table) {
  using enum Aggregate;
  const std::map<std::string, Aggregate> aggregates{{"Sum", kSum},
                                                    {"Mean", kMean},
                                                    {"SumSquare", kSumSquare},
                                                    {"Prod", kProd},
                                                    {"Max", kMax},
                                                    {"Min", kMin},
                                                    {"L1", kL1},
                                                    {"L2", kL2},
                                                    {"LogSum", kLogSum},
                                                    {"LogSumExp", kLogSumExp}};
  for (const auto& [name, aggregate] : aggregates) table["Reduce" + name] = Reduction(aggregate);
  table["ArgMax"] = IndexSearch(FoldKind::kFirstMax, FoldKind::kLastMax);
  table["ArgMin"] = IndexSearch(FoldKind::kFirstMin, FoldKind::kLastMin);
}

}  // namespace opserve::onnx
