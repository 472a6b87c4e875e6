// A tensor of a model while it is being lowered: a view of a buffer. The functions here compute
// nothing and add no node. Each checks its arguments, and takes negative axes.
#pragma once

#include <memory>
#include <vector>

#include "graph/graph.h"
#include "kernels/view.h"
#include "opserve/scalar.h"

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

// x with its axes in the order in which they lie in memory. An operator that runs on that needs no
// copy before it.
struct AsStored {
  explicit AsStored(const Value& x);

  // The place of an axis of x.
  int PlaceOf(int axis) const { return inverse[axis]; }
  // A result of the same rank, with its axes as in x.
  Value Restored(const Value& y) const;

  std::vector<int> inverse;
  Value value;
};

// `first` and the axes after it.
std::vector<int64_t> AxesFrom(const Value& x, int first);
// For each axis of x, whether it is among `axes`.
std::vector<bool> ListedAxes(const Value& x, const std::vector<int64_t>& axes);
// `values` with trailing axes of length 1, so that they broadcast along that axis of x and on.
Value AlongAxis(Value values, const Value& x, int axis);

// The float type that is used to compute with x.
inline DType RealType(const Value& x) { return x.dtype == DType::kF64 ? x.dtype : DType::kF32; }

// The shape to which both broadcast, by NumPy's rule.
Shape BroadcastShape(const Shape& a, const Shape& b);

// Each refuses `x`, which the specification calls `name`, if it is not so.
void ExpectRank(absl::string_view name, const Value& x, int least, int most);
void ExpectShape(absl::string_view name, const Value& x, const Shape& shape);
void ExpectType(absl::string_view name, const Value& x, DType type);
void ExpectFloat(absl::string_view name, const Value& x);

}  // namespace opserve::onnx
