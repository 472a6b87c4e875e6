// The operators whose data decide how many results they have.

#include "import/onnx/operator_table.h"
#include "import/onnx/ops/indexing.h"
#include "kernels/ops/indexing/non_zero.h"
#include "kernels/ops/order/scan.h"
#include "kernels/ops/order/suppression.h"

namespace opserve::onnx {
namespace {

struct Selection {
  Value coordinates;  // [rank, at least count]
  Value count;        // [1]
};

Selection KnownSelection(Lowering& g, const Shape& shape, const std::vector<Scalar>& contents) {
  const View dense = View::Dense(shape);
  std::vector<int64_t> chosen, coordinates;
  for (int64_t i = 0; i < std::ssize(contents); ++i) {
    if (ToDouble(contents[i]) != 0) chosen.push_back(i);
  }
  for (int axis = 0; axis < dense.rank(); ++axis) {
    for (const int64_t i : chosen) coordinates.push_back(i / dense.strides[axis] % shape[axis]);
  }
  return {g.Literal(Tensor::Of({dense.rank(), std::ssize(chosen)}, std::move(coordinates))),
          g.Ints({std::ssize(chosen)})};
}

// The elements that are not zero.
Selection SelectionOf(Lowering& g, const Value& x) {
  if (x.elements() == 0) return KnownSelection(g, x.shape(), {});
  if (x.known()) return KnownSelection(g, x.shape(), x.Contents());
  const Value ones = g.Dense(g.Cast(g.Cast(x, DType::kBool), DType::kS64));
  const Value counts = g.Run(MakeScan({}), {g.Reshape(ones, {x.elements()})})[0];
  return {x.rank() == 0 ? g.Full(DType::kS64, {0, 1}, int64_t{0})
                        : g.Run(MakeNonZero(), {g.Reshape(counts, x.shape())})[0],
          Sliced(counts, 0, x.elements() - 1, 1)};
}

Values WithTrueLength(Lowering& g, const Value& padded, int axis, const Value& length) {
  const Shape& shape = padded.shape();
  return {padded, g.Concat({g.Ints({shape.begin(), shape.begin() + axis}), length,
                            g.Ints({shape.begin() + axis + 1, shape.end()})},
                           0)};
}

Values Compressed(Lowering& g, const Value& x, const Value& condition, int axis) {
  const auto [coordinates, count] = SelectionOf(g, condition);
  return WithTrueLength(g, Gather(g, x, Squeezed(coordinates, 0), axis), axis, count);
}

Values LowerNonZero(Lowering& g, const Node& node) {
  const auto [coordinates, count] = SelectionOf(g, node.input(0));
  return WithTrueLength(g, coordinates, 1, count);
}

Values LowerCompress(Lowering& g, const Node& node) {
  Value x = node.input(0);
  if (!node.has("axis")) x = g.Reshape(x, {x.elements()});
  const int axis = x.Axis(node.Int("axis", 0));
  const Value& condition = node.input(1);
  ExpectType("condition", condition, DType::kBool);
  ExpectRank("condition", condition, 1, 1);
  const int64_t length = std::min(condition.elements(), x.length(axis));
  return Compressed(g, x, Sliced(condition, 0, 0, length), axis);
}

// Some exporters give an empty tensor for an input that they leave out.
bool HasSetting(const Node& node, size_t input) {
  return node.has_input(input) && node.input(input).elements() > 0;
}

std::optional<Value> ThresholdOf(Lowering& g, const Node& node, size_t input, const char* name) {
  if (!HasSetting(node, input)) return std::nullopt;
  const Value& threshold = node.input(input);
  if (threshold.elements() != 1) {
    Refuse(name, " is ", ToString(threshold.spec()), "; it must be one number");
  }
  return g.Cast(threshold, DType::kF32);
}

Values LowerNonMaxSuppression(Lowering& g, const Node& node) {
  const Value& boxes = node.input(0);
  const Value& scores = node.input(1);
  ExpectFloat("boxes", boxes);
  ExpectFloat("scores", scores);
  ExpectRank("scores", scores, 3, 3);
  ExpectShape("boxes", boxes, {scores.length(0), scores.length(2), 4});
  const int64_t centred = node.Int("center_point_box", 0);
  if (centred != 0 && centred != 1) Refuse("center_point_box is ", centred, "; it must be 0 or 1");
  const int64_t most = std::min(HasSetting(node, 2) ? node.IntOf(2) : 0, scores.length(2));
  if (most <= 0 || scores.elements() == 0) {
    return {g.Full(DType::kS64, {0, 3}, int64_t{0}), g.Ints({0, 3})};
  }
  const Values slots =
      g.Run(MakeSuppression(most, centred == 1),
            {g.Cast(boxes, DType::kF32), g.Cast(scores, DType::kF32),
             ThresholdOf(g, node, 3, "iou_threshold").value_or(g.Full(DType::kF32, {}, 0.0)),
             ThresholdOf(g, node, 4, "score_threshold")});
  return Compressed(g, slots[0], slots[1], 0);
}

}  // namespace

void AddSelectionsOperators(OperatorTable& table) {
  table["NonZero"] = {.lower = LowerNonZero, .padded = true};
  table["Compress"] = {.lower = LowerCompress, .attributes = {"axis"}, .padded = true};
  table["NonMaxSuppression"] = {
      .lower = LowerNonMaxSuppression, .attributes = {"center_point_box"}, .padded = true};
}

}  // namespace opserve::onnx
