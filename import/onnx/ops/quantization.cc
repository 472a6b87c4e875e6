// The operators of quantized models, as they are written. quantized/folding.h joins them up.
#include "import/onnx/operator_table.h"
#include "import/onnx/ops/products.h"
#include "import/onnx/quantized/integer_product.h"

namespace opserve::onnx {
namespace {

Values LowerQuantizeLinear(Lowering& g, const Node& node) {
  const auto [x, scale, zero_point] = QuantizedBy(g, node);
  const DType type = node.Int("precision", 0) == 0 ? scale.dtype : node.Type("precision");
  if (SizeOf(type) >= 4) return {Quantize(g, x, scale, zero_point)};
  const Value quotient = g.Map(Fn::kDiv, {g.Cast(x, type), g.Cast(scale, type)});
  return {Quantize(g, quotient, g.Full(DType::kF32, {}, 1.0), zero_point)};
}

Values LowerDequantizeLinear(Lowering& g, const Node& node) {
  return {Dequantize(g, DequantizedBy(g, node), DequantizedType(node))};
}

Values LowerDynamicQuantize(Lowering& g, const Node& node) {
  const Value& x = node.input(0);
  ExpectType("x", x, DType::kF32);
  if (x.elements() == 0) {
    return {g.Cast(x, DType::kU8), g.Full(DType::kF32, {}, 1.0),
            g.Full(DType::kU8, {}, int64_t{0})};
  }
  const AsStored stored(x);
  Values results = g.Run(MakeDynamicQuantizeOp(), {stored.value});
  results[0] = stored.Restored(results[0]);
  return results;
}

Values LowerIntegerProduct(Lowering& g, const Node& node) {
  if (const auto product = IntegerProduct::OfIntegerNode(g, node)) return {product->Sums(g)};
  // The rare shapes that those kernels lack, in a type that holds the sums.
  const bool convolves = node.type() == "ConvInteger";
  const auto centred = [&](size_t input) {
    return Dequantize(g, IntegerOperandOf(g, node, input), convolves ? DType::kF64 : DType::kS32);
  };
  if (!convolves) return {MatMul(g, centred(0), centred(1))};
  return {g.Cast(AllOperators().at("Conv").lower(g, node.With({centred(0), centred(1)}))[0],
                 DType::kS32)};
}

}  // namespace

void AddQuantizationOperators(OperatorTable& table) {
  // `saturate` only concerns floats of 8 bits.
  table["QuantizeLinear"] = {LowerQuantizeLinear,
                             {"axis", "block_size", "output_dtype", "precision", "saturate"}};
  table["DequantizeLinear"] = {LowerDequantizeLinear, {"axis", "block_size", "output_dtype"}};
  table["DynamicQuantizeLinear"] = {LowerDynamicQuantize};
  table["MatMulInteger"] = {LowerIntegerProduct};
  table["ConvInteger"] = {LowerIntegerProduct,
                          {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"}};
}

}  // namespace opserve::onnx
