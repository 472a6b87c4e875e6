// What the operators that take indices are made of.
#pragma once

#include "import/onnx/lowering.h"
#include "kernels/ops/indexing/locate.h"
#include "kernels/ops/indexing/scatter.h"

namespace opserve::onnx {

// Refuses `x` unless it is s32 or s64.
void ExpectIndices(absl::string_view name, const Value& x);

// As the operator Gather.
Value Gather(Lowering& g, const Value& x, const Value& indices, int64_t axis);

// The rows of x that some indices name.
struct Rows {
  int axes;     // The first axes of x, which count as one.
  Value which;  // s64, with the shape of the positions that have an index.
};

// Each element of `indices` names a row like its own position, but for `axis`.
Rows RowsAlong(Lowering& g, const Value& x, const Value& indices, int64_t axis);

// The last axis of `indices` holds the coordinates of a row, after the `batch_axes` that they
// share.
Rows RowsAt(Lowering& g, const Value& x, const Value& indices, int batch_axes);

Value GatherRows(Lowering& g, const Value& x, const Rows& rows);

// `updates` has the shape that GatherRows gives. `distinct` promises that no row is named twice.
Value ScatterRows(Lowering& g, const Value& x, const Rows& rows, const Value& updates,
                  ScatterMode mode, bool distinct = false);

}  // namespace opserve::onnx
