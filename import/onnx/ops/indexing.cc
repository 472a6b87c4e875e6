#include "import/onnx/ops/indexing.h"

#include <numeric>

#include "import/onnx/operator_table.h"
#include "import/onnx/storage.h"
#include "kernels/common/planning.h"

namespace opserve::onnx {
namespace {

int64_t IndexFromStart(const Scalar& known, int64_t length) {
  const int64_t index = std::get<int64_t>(known);
  if (index < -length || index >= length) {
    Refuse("the index ", index, " is out of range for an axis of length ", length);
  }
  return index < 0 ? index + length : index;
}

std::vector<int64_t> IndicesFromStart(const Value& indices, int64_t length) {
  std::vector<int64_t> picks;
  for (const Scalar& index : indices.Contents()) picks.push_back(IndexFromStart(index, length));
  return picks;
}

// Nothing unless the picks are evenly spaced.
std::optional<Value> PickedView(const Value& x, int axis, const std::vector<int64_t>& picks) {
  const int64_t count = std::ssize(picks), step = count > 1 ? picks[1] - picks[0] : 1;
  for (int64_t i = 2; i < count; ++i) {
    if (picks[i] - picks[i - 1] != step) return std::nullopt;
  }
  if (step != 0) return Sliced(x, axis, picks[0], count, step);
  Shape repeated = x.shape();
  repeated[axis] = count;
  return Broadcast(Sliced(x, axis, picks[0], 1), repeated);
}

Value Located(Lowering& g, const Value& indices, const Locator& locator) {
  const auto& [box, indexed] = locator;
  if (box.elements() == 0) return g.Full(DType::kS64, box.shape, int64_t{0});
  if (indexed.elements() == 0) Refuse("an indexed axis is empty, so no index is in range");
  if (!indices.known()) return g.Reshape(g.Run(MakeLocate(locator), {indices})[0], box.shape);
  const std::vector<Scalar> tuples = indices.Contents();
  std::vector<int64_t> places(box.elements());
  for (int64_t i = 0; i < box.elements(); ++i) {
    places[i] = box.PlaceOf(i);
    for (int axis = 0; axis < indexed.rank(); ++axis) {
      places[i] += indexed.strides[axis] *
                   IndexFromStart(tuples[i * indexed.rank() + axis], indexed.shape[axis]);
    }
  }
  return g.Literal(Tensor::Of(box.shape, std::move(places)));
}

// The shape of the rows that are named, one after another.
Shape ShapeOfRows(const Value& x, const Rows& rows) {
  Shape shape = rows.which.shape();
  shape.insert(shape.end(), x.shape().begin() + rows.axes, x.shape().end());
  return ValueOrRefuse(CheckSpec("the indexed part of data", {x.dtype, shape})).shape;
}

}  // namespace

void ExpectIndices(absl::string_view name, const Value& x) {
  if (x.dtype == DType::kS32 || x.dtype == DType::kS64) return;
  Refuse(name, " is ", ToString(x.spec()), "; it must be s32 or s64");
}

Value Gather(Lowering& g, const Value& x, const Value& indices, int64_t signed_axis) {
  ExpectIndices("indices", indices);
  const int axis = x.Axis(signed_axis);
  const Operation gather = GatherOptions{.axis = axis};
  const TensorSpec y = ValueOrRefuse(OutputOf(gather, {x.spec(), indices.spec()}));
  if (y.elements() == 0) return g.Full(y.dtype, y.shape, int64_t{0});
  if (!indices.known()) return g.Run(gather, {x, indices});

  const int64_t length = x.length(axis);
  const std::vector<int64_t> picks = IndicesFromStart(indices, length);
  if (const std::optional<Value> view = PickedView(x, axis, picks)) {
    return g.Reshape(*view, y.shape);
  }
  if (!x.known() || y.elements() > MostKnown(y.dtype)) return g.Run(gather, {x, indices});
  const std::vector<Scalar> contents = x.Contents();
  const int64_t row = Product(x.shape(), axis + 1, x.rank());
  std::vector<Scalar> picked;
  for (auto block = contents.begin(); block != contents.end(); block += length * row) {
    for (const int64_t pick : picks) {
      picked.insert(picked.end(), block + pick * row, block + (pick + 1) * row);
    }
  }
  return g.Literal(ValueOrRefuse(Tensor::FromScalars(y, picked)));
}

Rows RowsAlong(Lowering& g, const Value& x, const Value& indices, int64_t signed_axis) {
  ExpectIndices("indices", indices);
  const int axis = indices.Axis(signed_axis);
  const View rows = View::Dense({x.shape().begin(), x.shape().begin() + indices.rank()});
  for (int other = 0; other < indices.rank(); ++other) {
    if (other == axis || indices.length(other) <= x.length(other)) continue;
    Refuse("indices ", ToString(indices.shape()), " is longer than data ", ToString(x.shape()),
           " on axis ", other);
  }
  Locator locator{{indices.shape(), rows.strides}, {{x.length(axis)}, {rows.strides[axis]}}};
  locator.box.strides[axis] = 0;
  return {indices.rank(), Located(g, indices, locator)};
}

Rows RowsAt(Lowering& g, const Value& x, const Value& indices, int batch_axes) {
  ExpectIndices("indices", indices);
  ExpectRank("indices", indices, batch_axes + 1, kMaxRank);
  const int64_t tuple = indices.length(-1);
  if (tuple < 1 || tuple > x.rank() - batch_axes) {
    Refuse("the last axis of indices ", ToString(indices.shape()), " must have a length from 1 to ",
           x.rank() - batch_axes, " for data ", ToString(x.shape()));
  }
  const int axes = batch_axes + static_cast<int>(tuple);
  const View rows = View::Dense({x.shape().begin(), x.shape().begin() + axes});
  View box{{indices.shape().begin(), indices.shape().end() - 1},
           std::vector<int64_t>(indices.rank() - 1)};
  for (int axis = 0; axis < batch_axes; ++axis) {
    if (x.length(axis) != 1 && x.length(axis) != indices.length(axis)) {
      Refuse("data ", ToString(x.shape()), " and indices ", ToString(indices.shape()),
             " differ on the batch axis ", axis);
    }
    if (x.length(axis) > 1) box.strides[axis] = rows.strides[axis];
  }
  const View indexed{{rows.shape.begin() + batch_axes, rows.shape.end()},
                     {rows.strides.begin() + batch_axes, rows.strides.end()}};
  return {axes, Located(g, indices, {box, indexed})};
}

Value GatherRows(Lowering& g, const Value& x, const Rows& rows) {
  const Shape flat{Product(x.shape(), 0, rows.axes), Product(x.shape(), rows.axes, x.rank())};
  const Value which = g.Reshape(rows.which, {rows.which.elements()});
  return g.Reshape(Gather(g, g.Reshape(x, flat), which, 0), ShapeOfRows(x, rows));
}

Value ScatterRows(Lowering& g, const Value& x, const Rows& rows, const Value& updates,
                  ScatterMode mode, bool distinct) {
  ExpectType("updates", updates, x.dtype);
  ExpectShape("updates", updates, ShapeOfRows(x, rows));
  if (updates.elements() == 0) return x;
  const int64_t count = rows.which.elements(), row = Product(x.shape(), rows.axes, x.rank());
  if (mode == ScatterMode::kReplace && x.known() && rows.which.known() && updates.known()) {
    std::vector<Scalar> contents = x.Contents();
    const std::vector<Scalar> news = updates.Contents(), places = rows.which.Contents();
    for (int64_t i = 0; i < count; ++i) {
      std::copy_n(&news[i * row], row, &contents[std::get<int64_t>(places[i]) * row]);
    }
    return g.Literal(ValueOrRefuse(Tensor::FromScalars(x.spec(), contents)));
  }
  const Value y = g.Run(MakeScatter(mode, distinct),
                        {g.Reshape(x, {x.elements() / row, row}), g.Reshape(rows.which, {count}),
                         g.Reshape(updates, {count, row})})[0];
  return g.Reshape(y, x.shape());
}

void AddIndexingOperators(OperatorTable& table) {
  table["Gather"] = {[](Lowering& g, const Node& node) -> Values {
                       return {Gather(g, node.input(0), node.input(1), node.Int("axis", 0))};
                     },
                     {"axis"}};
}

}  // namespace opserve::onnx
