// A tensor of a model while it is being lowered: a view of a buffer. The functions here compute
// nothing and add no node. Each checks its arguments, and takes negative axes.
#pragma once

#include <memory>
#include <vector>

#include "graph/graph.h"
#include "kernels/view.h"

namespace opserve::onnx {

struct Storage;

struct Value {
  DType dtype = DType::kF32;
  View view;
  std::shared_ptr<Storage> storage;

  const Shape& shape() const { return view.shape; }
  int rank() const { return view.rank(); }
  int64_t elements() const { return view.elements(); }
  TensorSpec spec() const { return {dtype, shape()}; }
  // From the start. It refuses one that is out of range.
  int Axis(int64_t axis) const;
  int64_t length(int64_t axis) const { return shape()[Axis(axis)]; }

  // Whether it is the same in all calls. Whatever is computed from such values alone is computed
  // once on each device, so packing or rescaling weights costs a call nothing.
  bool constant() const;
  // Whether the host has its elements: small constants, and shape arithmetic.
  bool known() const;
  // In row-major order. It must be known.
  std::vector<Scalar> Contents() const;
};

// Axis i of the result is axis perm[i] of x.
Value Transposed(const Value& x, const std::vector<int64_t>& perm);
Value AxisMoved(const Value& x, int64_t from, int64_t to);
Value Sliced(const Value& x, int64_t axis, int64_t start, int64_t count, int64_t step = 1);
// With a new axis of length 1, which is `axis` of the result.
Value Unsqueezed(const Value& x, int64_t axis);
Value Squeezed(const Value& x, int64_t axis);
Value Broadcast(const Value& x, const Shape& shape);

// The shape to which both broadcast, by NumPy's rule.
Shape BroadcastShape(const Shape& a, const Shape& b);

// Each refuses `x`, which the specification calls `name`, if it is not so.
void ExpectRank(absl::string_view name, const Value& x, int least, int most);
void ExpectShape(absl::string_view name, const Value& x, const Shape& shape);
void ExpectType(absl::string_view name, const Value& x, DType type);
void ExpectFloat(absl::string_view name, const Value& x);

}  // namespace opserve::onnx
