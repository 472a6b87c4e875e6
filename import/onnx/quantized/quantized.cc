#include "import/onnx/quantized/quantized.h"

#include <cmath>

#include "import/onnx/ops/movers.h"
#include "kernels/common/planning.h"
#include "kernels/ops/views/views.h"

namespace opserve::onnx {
namespace {

// A scale or a zero point, for a whole tensor, along an axis or in blocks.
Value SpreadOver(Lowering& g, const Node& node, const char* name, const Value& given) {
  const Value& x = node.input(0);
  const int64_t block = node.Int("block_size", 0);
  if (block < 0) Refuse("block_size is ", block);
  if (given.elements() == 1 && block == 0) return g.Reshape(given, {});
  // The operands of QLinearMatMul may have a number for each row or column of each matrix.
  if (given.rank() > 1 && block == 0) return Broadcast(given, x.shape());
  const int axis = x.Axis(node.Int("axis", 1));
  if (block == 0) {
    ExpectShape(name, given, {x.length(axis)});
    return AlongAxis(given, x, axis);
  }
  const int64_t length = x.length(axis), each = std::clamp<int64_t>(length, 1, block);
  Shape shape = x.shape();
  shape[axis] = CeilDiv(length, each);
  ExpectShape(name, given, shape);
  shape[axis] *= each;
  const Value repeated = g.Reshape(Tiled(g, Unsqueezed(given, axis + 1), axis + 1, each), shape);
  return Sliced(repeated, axis, 0, length);
}

Quantized WithParameters(Lowering& g, const Node& node, DType type) {
  ExpectFloat("the scale", node.input(1));
  if (!IsInteger(type)) Refuse("the quantized type is ", Name(type), "; it must be an integer");
  const Value scale = SpreadOver(g, node, "the scale", node.input(1));
  if (!node.has_input(2)) return {node.input(0), scale, g.Full(type, {}, int64_t{0})};
  ExpectType("the zero point", node.input(2), type);
  return {node.input(0), scale, SpreadOver(g, node, "the zero point", node.input(2))};
}

DType OutputType(const Node& node, DType otherwise) {
  return node.Int("output_dtype", 0) == 0 ? otherwise : node.Type("output_dtype");
}

}  // namespace

Quantized DequantizedBy(Lowering& g, const Node& node) {
  return WithParameters(g, node, node.input(0).dtype);
}

DType DequantizedType(const Node& node) { return OutputType(node, node.input(1).dtype); }

Quantized QuantizedBy(Lowering& g, const Node& node) {
  // An operator that was spelled out gives the tensor whose type the result takes, as a fourth
  // input.
  const size_t like = node.has_input(2) ? 2 : 3;
  const DType type = OutputType(node, node.has_input(like) ? node.input(like).dtype : DType::kU8);
  if (SizeOf(type) > 2) Refuse("the quantized type is ", Name(type), "; it must have 8 or 16 bits");
  return WithParameters(g, node, type);
}

Quantized IntegerOperandOf(Lowering& g, const Node& node, size_t input) {
  const Value& x = node.input(input);
  if (!IsByte(x.dtype))
    Refuse("its input ", input + 1, " is ", Name(x.dtype), "; it must be u8 or s8");
  Value zero_point = node.optional_input(input + 2).value_or(g.Full(x.dtype, {}, int64_t{0}));
  ExpectType("a zero point", zero_point, x.dtype);
  // A list goes along the filters, the rows of a, or the columns of b.
  const int axis = node.type() == "ConvInteger" ? 0 : x.rank() - 2 + static_cast<int>(input);
  if (zero_point.rank() == 1 && axis >= 0) zero_point = AlongAxis(zero_point, x, axis);
  return {x, g.Full(DType::kF32, {}, 1.0), Broadcast(zero_point, x.shape())};
}

Value Dequantize(Lowering& g, const Quantized& x, DType type) {
  return g.Map(Fn::kDequantize, {x.stored, x.zero_point, x.scale}, type);
}

Value Quantize(Lowering& g, const Value& x, const Value& scale, const Value& zero_point) {
  const DType type = zero_point.dtype;
  const Value steps = g.Map(Fn::kQuantize, {x, scale, zero_point}, DType::kF32);
  return g.Map(Fn::kClip,
               {steps, static_cast<double>(MinOf(type)), static_cast<double>(MaxOf(type))}, type);
}

Value Requantized(Lowering& g, const Value& x, const Grid& from, const Grid& to) {
  if (from == to) return x;
  const AsStored stored(x);
  const Shape& shape = stored.value.shape();
  const Value described =
      g.Run(MakeAliasOp(shape, {{from.scale}, {from.zero_point}}), {stored.value})[0];
  const Value y = g.Run(
      ConvertOptions{.y_dtype = to.type, .y_scale = {to.scale}, .y_zero_point = {to.zero_point}},
      {described});
  return stored.Restored(g.Run(MakeAliasOp(shape), {y})[0]);
}

std::optional<Grid> GridOf(const Quantized& x) {
  for (const Value* number : {&x.scale, &x.zero_point}) {
    if (number->elements() != 1 || !number->known()) return std::nullopt;
  }
  const Grid grid{static_cast<float>(ToDouble(x.scale.Contents()[0])), 0, x.zero_point.dtype};
  if (x.scale.dtype != DType::kF32 || !IsByte(grid.type) || !std::isnormal(grid.scale) ||
      grid.scale < 0) {
    return std::nullopt;
  }
  return Grid{grid.scale, static_cast<int>(ToDouble(x.zero_point.Contents()[0])), grid.type};
}

std::optional<Value> OnlyAlong(Lowering& g, const Value& x, const Shape& shape, int axis) {
  if (BroadcastShape(shape, x.shape()) != shape) return std::nullopt;
  Value list = Broadcast(x, shape);
  if (list.elements() == 0) return std::nullopt;
  for (int i = 0; i < list.rank(); ++i) {
    if (list.view.strides[i] == 0) list = Sliced(list, i, 0, 1);
    if (i != axis && list.length(i) != 1) return std::nullopt;
  }
  return g.Reshape(list, {list.elements()});
}

}  // namespace opserve::onnx
