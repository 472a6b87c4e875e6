// The operators whose results follow from positions.
#include <cmath>

#include "absl/numeric/int128.h"
#include "import/onnx/operator_table.h"

namespace opserve::onnx {
namespace {

Values LowerConstantOfShape(Lowering& g, const Node& node) {
  const Value value = node.has("value") ? g.Reshape(g.Literal(node.SmallTensor("value")), {})
                                        : g.Full(DType::kF32, {}, 0.0);
  return {Broadcast(value, node.IntsOf(0))};
}

// May be negative, or not a number.
double RangeLength(const Node& node) {
  if (node.FloatOf(2) == 0) Refuse("delta is 0");
  if (IsFloat(node.input(0).dtype)) {
    return std::ceil((node.FloatOf(1) - node.FloatOf(0)) / node.FloatOf(2));
  }
  const absl::int128 delta = node.IntOf(2);
  const absl::int128 distance = absl::int128(node.IntOf(1)) - node.IntOf(0);
  return static_cast<double>((distance + delta + (delta > 0 ? -1 : 1)) / delta);
}

Values LowerRange(Lowering& g, const Node& node) {
  const DType type = node.input(0).dtype;
  ExpectType("limit", node.input(1), type);
  ExpectType("delta", node.input(2), type);
  const double length = RangeLength(node);
  if (!(length < 0x1p53)) Refuse("the range would have ", length, " elements");
  const Value positions = g.Iota(static_cast<int64_t>(std::max(length, 0.0)));
  const Value steps = g.Map(Fn::kMul, {positions, g.Reshape(node.input(2), {})},
                            IsFloat(type) ? RealType(node.input(0)) : type);
  return {g.Map(Fn::kAdd, {steps, g.Reshape(node.input(0), {})})};
}

// For the last two axes of x: how far above the main diagonal each element lies.
Value DiagonalsOf(Lowering& g, const Value& x) {
  return g.Map(Fn::kSub, {g.Iota(x.length(-1)), Unsqueezed(g.Iota(x.length(-2)), 1)});
}

Values LowerEyeLike(Lowering& g, const Node& node) {
  const Value& x = node.input(0);
  ExpectRank("input", x, 2, 2);
  const Value on =
      g.Map(Fn::kEqual, {DiagonalsOf(g, x), g.Full(DType::kS64, {}, node.Int("k", 0))});
  return {g.Cast(on, node.Type("dtype", x.dtype))};
}

Values LowerTrilu(Lowering& g, const Node& node) {
  const Value& x = node.input(0);
  ExpectRank("input", x, 2, kMaxRank);
  const Term k = node.has_input(1) ? Term(g.Reshape(node.input(1), {})) : 0.0;
  const Term diagonals = DiagonalsOf(g, x);
  const Value kept = g.Map(Fn::kLessOrEqual, node.Int("upper", 1) != 0 ? std::vector{k, diagonals}
                                                                       : std::vector{diagonals, k});
  return {g.Map(Fn::kWhere, {kept, x, 0.0})};
}

}  // namespace

void AddGeneratorsOperators(OperatorTable& table) {
  table["ConstantOfShape"] = {LowerConstantOfShape, {"value"}};
  table["Range"] = {LowerRange, {"stash_type"}};
  table["EyeLike"] = {LowerEyeLike, {"dtype", "k"}};
  table["Trilu"] = {LowerTrilu, {"upper"}};
}

}  // namespace opserve::onnx
