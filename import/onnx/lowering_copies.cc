// The steps of a lowering that only move elements.
#include <algorithm>
#include <cstring>

#include "import/onnx/lowering.h"
#include "import/onnx/refusal.h"
#include "import/onnx/storage.h"
#include "kernels/ops/views/views.h"

namespace opserve::onnx {
namespace {

// Each part is known, and fills its piece.
Tensor AssembledOnHost(const TensorSpec& y, const std::vector<Value>& parts,
                       const std::vector<Piece>& pieces) {
  const int size = SizeOf(y.dtype);
  std::vector<std::byte> bytes(y.bytes());
  for (size_t p = 0; p < parts.size(); ++p) {
    const Bytes from = parts[p].storage->contents.value_or(Bytes());
    for (int64_t i = 0; i < parts[p].elements(); ++i) {
      std::memcpy(&bytes[pieces[p].to.PlaceOf(i) * size],
                  from.data() + pieces[p].from.PlaceOf(i) * size, size);
    }
  }
  return {y, Bytes::Own(std::move(bytes))};
}

bool FillsBuffer(const Value& x) {
  return x.view.dense() && x.elements() == x.storage->spec.elements();
}

}  // namespace

Value Lowering::Dense(const Value& x) {
  const View dense = View::Dense(x.shape());
  if (FillsBuffer(x)) return {x.dtype, dense, x.storage};
  if (x.known()) return Literal(AssembledOnHost(x.spec(), {x}, {{x.view, dense}}));

  // The tiles of a transpose pay where neighbours in x are far apart in the result.
  const std::vector<int> order = x.view.Order();
  const Value stored{x.dtype, x.view.Transposed(order), x.storage};
  const auto innermost = std::ranges::find_if(x.shape().rbegin(), x.shape().rend(),
                                              [](int64_t length) { return length > 1; });
  if (FillsBuffer(stored) && IsFloat(x.dtype) && x.dtype != DType::kF64 &&
      x.view.strides[x.shape().rend() - innermost - 1] != 1) {
    const std::vector<int> perm = InverseOf(order);
    return Run(TransposeOptions{{perm.begin(), perm.end()}}, {stored});
  }
  return RunOnViews(MakeAssembleOp(x.spec(), {{x.view, dense}}), {x})[0];
}

Value Lowering::Reshape(const Value& x, const Shape& shape) {
  if (ValueOrRefuse(CheckSpec("the new shape", {x.dtype, shape})).elements() != x.elements()) {
    Refuse("the ", x.elements(), " elements of ", ToString(x.shape()), " do not fit the shape ",
           ToString(shape));
  }
  if (std::optional<View> view = x.view.Reshaped(shape))
    return {x.dtype, *std::move(view), x.storage};
  return {x.dtype, View::Dense(shape), Dense(x).storage};
}

Value Lowering::Concat(const std::vector<Value>& all, int64_t signed_axis) {
  const int axis = all[0].Axis(signed_axis);
  TensorSpec y = all[0].spec();
  y.shape[axis] = 0;
  std::vector<Value> parts;
  for (const Value& part : all) {
    ExpectType("a part", part, y.dtype);
    ExpectRank("a part", part, y.rank(), y.rank());
    Shape fitting = y.shape;
    fitting[axis] = part.length(axis);
    ExpectShape("a part", part, fitting);
    y.shape[axis] += part.length(axis);
    y = ValueOrRefuse(CheckSpec("the result", y));
    if (part.elements() > 0) parts.push_back(part);
  }
  if (parts.empty()) return Full(y.dtype, y.shape, int64_t{0});
  if (parts.size() == 1) return parts[0];

  const bool on_host =
      y.elements() <= MostKnown(y.dtype) && std::ranges::all_of(parts, &Value::known);
  // Laid out like the part that takes the most memory.
  const auto weight = [](const Value& x) {
    return std::min(x.elements(), x.storage->spec.elements());
  };
  const std::vector<int> order = std::ranges::max(parts, {}, weight).view.Order();
  const TensorSpec stored{y.dtype, View::Dense(y.shape).Transposed(order).shape};
  const View whole = View::Dense(stored.shape).Transposed(InverseOf(order));
  std::vector<Piece> pieces;
  int64_t start = 0;
  for (const Value& part : parts) {
    pieces.push_back({part.view, whole.Sliced(axis, start, part.length(axis), 1)});
    start += part.length(axis);
  }
  const Value joined =
      on_host ? Literal(AssembledOnHost(stored, parts, pieces))
              : RunOnViews(MakeAssembleOp(stored, pieces), {parts.begin(), parts.end()})[0];
  return {y.dtype, whole, joined.storage};
}

}  // namespace opserve::onnx
