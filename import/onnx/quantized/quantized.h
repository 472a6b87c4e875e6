// Integers that stand for real numbers, and the maps between the two.
#pragma once

#include "import/onnx/lowering.h"
#include "import/onnx/node.h"

namespace opserve::onnx {

// (stored - zero_point) * scale. Both broadcast to the shape of `stored`.
struct Quantized {
  Value stored, scale, zero_point;
};

// One scale and zero point of an 8-bit type, which the host knows.
struct Grid {
  float scale;
  int zero_point;
  DType type;

  bool operator==(const Grid&) const = default;
};

// The operands of a DequantizeLinear, and the type of its result.
Quantized DequantizedBy(Lowering& g, const Node& node);
DType DequantizedType(const Node& node);
// The scale and the zero point of a QuantizeLinear, with its f32 or other input as `stored`.
Quantized QuantizedBy(Lowering& g, const Node& node);

// Operand 0 or 1 of a ConvInteger or a MatMulInteger, with a scale of 1.
Quantized IntegerOperandOf(Lowering& g, const Node& node, size_t input);

Value Dequantize(Lowering& g, const Quantized& x, DType type = DType::kF32);
// The result has the type of `zero_point`.
Value Quantize(Lowering& g, const Value& x, const Value& scale, const Value& zero_point);

// The bytes on another grid.
Value Requantized(Lowering& g, const Value& x, const Grid& from, const Grid& to);

// Nothing unless the scale is one positive f32.
std::optional<Grid> GridOf(const Quantized& x);

// The numbers of x, which broadcasts to `shape`, if they change along no axis but that one. They
// are a list of one, or of that axis's length.
std::optional<Value> OnlyAlong(Lowering& g, const Value& x, const Shape& shape, int axis);

inline bool IsByte(DType type) { return type == DType::kU8 || type == DType::kS8; }

}  // namespace opserve::onnx
