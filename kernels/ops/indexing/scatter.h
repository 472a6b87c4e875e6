// Writes updates into rows of a copy of a tensor.
#pragma once

#include "kernels/op.h"

namespace opserve {

enum class ScatterMode { kReplace, kAdd, kMul, kMin, kMax };

// Its operands are x [rows, row], the places [n] that MakeLocate gives, and updates [n, row]. The
// updates of one row apply in their order. `distinct` promises that no row has two.
OpPtr MakeScatter(ScatterMode mode, bool distinct);

}  // namespace opserve
