// MatMul and Gemm.

#include "import/onnx/ops/products.h"

#include "import/onnx/operator_table.h"

namespace opserve::onnx {
namespace {

Shape MatricesOf(const Value& x) { return {x.shape().begin(), x.shape().end() - 2}; }

Values LowerMatMul(Lowering& g, const Node& node) {
  return {MatMul(g, node.input(0), node.input(1), FusedEnding(node))};
}

Values LowerGemm(Lowering& g, const Node& node) {
  ExpectRank("A", node.input(0), node.opset() < 29 ? 2 : 1, node.opset() < 29 ? 2 : kMaxRank);
  ExpectRank("B", node.input(1), 2, 2);
  Value a = node.input(0);
  if (node.Int("transA", 0) != 0 && a.rank() > 1) a = AxisMoved(a, -1, -2);
  const Value b = node.Int("transB", 0) != 0 ? Transposed(node.input(1), {1, 0}) : node.input(1);
  const float alpha = node.Float("alpha", 1);
  const float beta = node.Float("beta", 1);
  const auto whole = [](float x) { return x == std::trunc(x) && std::abs(x) < 0x1p31; };
  if (!IsFloat(a.dtype) && !(whole(alpha) && whole(beta))) {
    Unsupported("alpha is ", alpha, " and beta ", beta, "; with integers they must be whole");
  }
  ProductEnding ending{.scale = alpha};
  if (node.has_input(2) && beta != 0) {
    const Value& c = node.input(2);
    ExpectType("C", c, a.dtype);
    Shape shape = a.shape();
    shape.back() = b.length(1);
    ending.bias = Broadcast(beta == 1 ? c : g.Map(Fn::kMul, {c, double{beta}}), shape);
  }
  return {MatMul(g, a, b, ending)};
}

}  // namespace

ProductEnding FusedEnding(const Node& node) {
  ProductEnding ending{.bias = node.optional_input(kFusedBias),
                       .residual = node.optional_input(kFusedResidual)};
  FusedActivation& activation = ending.activation;
  activation = {static_cast<Fn>(node.Int(kFusedActivation, static_cast<int64_t>(Fn::kIdentity))),
                node.Float(kFusedLeast, -INFINITY), node.Float(kFusedMost, INFINITY),
                node.Float(kFusedLastScale, 1), node.Float(kFusedLastShift, 0)};
  if (activation.function == Fn::kRelu) {
    activation.function = Fn::kClip;
    activation.least = 0;
  }
  return ending;
}

Value ApplyEnding(Lowering& g, Value product, const ProductEnding& ending) {
  if (ending.scale != 1) product = g.Map(Fn::kMul, {product, double{ending.scale}});
  for (const std::optional<Value>& addend : {ending.bias, ending.residual}) {
    if (!addend) continue;
    ExpectType("what is added to the product", *addend, product.dtype);
    product = g.Map(Fn::kAdd, {product, *addend});
  }
  const auto [function, least, most, scale, shift] = ending.activation;
  if (function != Fn::kIdentity && function != Fn::kClip) product = g.Map(function, {product});
  if (least > -INFINITY) product = g.Map(Fn::kMax, {product, double{least}});
  if (most < INFINITY) product = g.Map(Fn::kMin, {product, double{most}});
  if (scale != 1) product = g.Map(Fn::kMul, {product, double{scale}});
  return shift != 0 ? g.Map(Fn::kAdd, {product, double{shift}}) : product;
}

bool FitsStore(const ProductEnding& ending, const TensorSpec& y) {
  for (const std::optional<Value>& addend : {ending.bias, ending.residual}) {
    if (addend &&
        (addend->dtype != y.dtype || BroadcastShape(y.shape, addend->shape()) != y.shape)) {
      return false;
    }
  }
  const bool sums_f32 = IsFloat(y.dtype) && y.dtype != DType::kF64;
  return (sums_f32 && ending.activation.supported()) ||
         (ending.scale == 1 && ending.activation == FusedActivation{});
}

PackedMatrices PackMatrices(Lowering& g, Value b, int depth_axes) {
  const int axes = b.rank() - 1 - depth_axes;
  const Shape all(b.shape().begin(), b.shape().begin() + axes);
  for (int axis = 0; axis < axes; ++axis) {
    if (b.view.strides[axis] == 0) b = Sliced(b, axis, 0, 1);
  }
  const Value panels = g.RunOnViews(MakePackOp(b.view, depth_axes), {b})[0];
  View starts = View::Dense({b.shape().begin(), b.shape().begin() + axes});
  for (int64_t& stride : starts.strides) stride *= panels.elements() / panels.length(0);
  return {panels, starts.Broadcast(all)};
}

Value RunProduct(Lowering& g, const Value& a, const PackedMatrices& b, int64_t columns,
                 const ProductEnding& ending, std::vector<Sliding> windows) {
  MatrixProduct product{.a = a.view,
                        .b = b.starts.Broadcast({a.shape().begin(), a.shape().end() - 1}),
                        .columns = columns,
                        .windows = std::move(windows),
                        .scale = ending.scale,
                        .activation = ending.activation};
  if (ending.bias) product.bias = ending.bias->view;
  if (ending.residual) product.residual = ending.residual->view;
  return g.RunOnViews(MakeProductOp(std::move(product)),
                      {a, b.panels, ending.bias, ending.residual})[0];
}

Value MatMul(Lowering& g, const Value& a, const Value& b, const ProductEnding& ending) {
  ExpectRank("A", a, 1, kMaxRank);
  ExpectRank("B", b, 1, kMaxRank);
  ExpectType("B", b, a.dtype);
  if (a.dtype == DType::kBool) Refuse("A is bool; it must hold numbers");
  if (!IsFloat(a.dtype) && SizeOf(a.dtype) < 4) {
    const Value wide = MatMul(g, g.Cast(a, DType::kS32), g.Cast(b, DType::kS32));
    return ApplyEnding(g, g.Cast(wide, a.dtype), ending);
  }
  const Value left = a.rank() == 1 ? Unsqueezed(a, 0) : a;
  const Value right = b.rank() == 1 ? Unsqueezed(b, 1) : b;
  if (left.length(-1) != right.length(-2)) {
    Refuse("A ", ToString(a.shape()), " has ", left.length(-1), " columns, but B ",
           ToString(b.shape()), " has ", right.length(-2), " rows");
  }
  Shape shape = BroadcastShape(MatricesOf(left), MatricesOf(right));
  Shape rows = shape;
  rows.insert(rows.end(), {left.length(-2), left.length(-1)});
  if (a.rank() > 1) shape.push_back(left.length(-2));
  if (b.rank() > 1) shape.push_back(right.length(-1));
  if (a.elements() == 0 || b.elements() == 0) {
    return ApplyEnding(g, g.Full(a.dtype, shape, int64_t{0}), ending);
  }
  if (!FitsStore(ending, {a.dtype, shape})) return ApplyEnding(g, MatMul(g, a, b), ending);

  ProductEnding stored = ending;
  for (std::optional<Value>* addend : {&stored.bias, &stored.residual}) {
    if (!*addend) continue;
    *addend = Broadcast(**addend, shape);
    if (b.rank() == 1) *addend = Unsqueezed(**addend, -1);
    if (a.rank() == 1) *addend = Unsqueezed(**addend, -2);
  }
  PackedMatrices packed = PackMatrices(g, right);
  packed.starts.shape.push_back(1);  // All rows share a matrix.
  packed.starts.strides.push_back(0);
  return g.Reshape(RunProduct(g, Broadcast(left, rows), packed, right.length(-1), stored), shape);
}

void AddProductsOperators(OperatorTable& table) {
  table["MatMul"] = {LowerMatMul};
  table["Gemm"] = {LowerGemm, {"alpha", "beta", "transA", "transB"}};
}

}  // namespace opserve::onnx
