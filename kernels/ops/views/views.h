// The operators that give views a buffer.
#pragma once

#include "kernels/op.h"
#include "kernels/view.h"

namespace opserve {

// The very bytes of its operand, with another shape of as many elements, and this quantization.
OpPtr MakeAliasOp(Shape shape, Quantization quantization = {});

// A box of an operand's buffer, and the box of y that it fills. Both have one shape.
struct Piece {
  View from;
  View to;
};

// Copies piece i from operand i. Together they cover `y` once.
OpPtr MakeAssembleOp(TensorSpec y, std::vector<Piece> pieces);

}  // namespace opserve
