// The operators that cut, join, repeat and shuffle tensors.
#include "import/onnx/ops/movers.h"

#include <algorithm>
#include <numeric>

#include "absl/numeric/int128.h"
#include "import/onnx/operator_table.h"
#include "kernels/common/planning.h"

namespace opserve::onnx {
namespace {

Value SliceOfAxis(const Value& x, int64_t axis, int64_t start, int64_t end, int64_t step) {
  if (step == 0) Refuse("a step is 0");
  const int64_t length = x.length(axis);
  if (length == 0) return x;
  const auto place = [&](int64_t index, int64_t least, int64_t most) {
    return std::clamp(index < 0 ? index + length : index, least, most);
  };
  step = std::clamp(step, -length, length);
  start = place(start, 0, step > 0 ? length : length - 1);
  end = step > 0 ? place(end, 0, length) : place(end, -1, length - 1);
  const int64_t distance = std::max<int64_t>(step > 0 ? end - start : start - end, 0);
  return Sliced(x, axis, start, CeilDiv(distance, std::abs(step)), step);
}

Values LowerSlice(Lowering& /*unused*/, const Node& node) {
  const std::optional<Shape> starts = node.IntsSince(10, "starts", 1);
  const std::optional<Shape> ends = node.IntsSince(10, "ends", 2);
  if (!starts || !ends) Refuse("it needs starts and ends");
  Shape first(starts->size());
  std::iota(first.begin(), first.end(), 0);
  const Shape axes = node.IntsSince(10, "axes", 3).value_or(first);
  const Shape steps = node.has_input(4) ? node.IntsOf(4) : Shape(first.size(), 1);
  if (ends->size() != first.size() || axes.size() != first.size() || steps.size() != first.size()) {
    Refuse("starts, ends, axes and steps must be equally long");
  }
  Value y = node.input(0);
  for (size_t i = 0; i < axes.size(); ++i) {
    y = SliceOfAxis(y, axes[i], (*starts)[i], (*ends)[i], steps[i]);
  }
  return {y};
}

Values LowerSplit(Lowering& /*unused*/, const Node& node) {
  const Value& x = node.input(0);
  const int axis = x.Axis(node.Int("axis", 0));
  const int64_t length = x.length(axis);
  const auto count = static_cast<int64_t>(node.output_count());
  Shape lengths = node.IntsSince(13, "split", 1).value_or(Shape());
  if (lengths.empty()) {
    if (node.opset() < 18 && length % count != 0) {
      Refuse("the length ", length, " is no multiple of its ", count, " outputs");
    }
    const int64_t each = CeilDiv(length, count);
    for (int64_t i = 0; i < count; ++i)
      lengths.push_back(std::clamp<int64_t>(length - i * each, 0, each));
  }
  if (std::ssize(lengths) != count ||
      std::accumulate(lengths.begin(), lengths.end(), absl::int128(0)) != length) {
    Refuse("split is ", ToString(lengths), "; it must have ", count, " lengths that add up to ",
           length);
  }
  Values parts;
  int64_t start = 0;
  for (const int64_t part : lengths) {
    parts.push_back(Sliced(x, axis, start, part));
    start += part;
  }
  return parts;
}

Values LowerConcat(Lowering& g, const Node& node) {
  return {g.Concat(node.inputs(), node.Int("axis"))};
}

Values LowerTile(Lowering& g, const Node& node) {
  Value y = node.input(0);
  ExpectShape("repeats", node.input(1), {y.rank()});
  const Shape repeats = node.IntsOf(1);
  for (int axis = y.rank() - 1; axis >= 0; --axis) y = Tiled(g, y, axis, repeats[axis]);
  return {y};
}

int64_t BlockOf(const Node& node) {
  ExpectRank("input", node.input(0), 4, 4);
  const int64_t block = node.Int("blocksize");
  if (block < 1 || block > 1 << 15) Refuse("blocksize is ", block, "; it must be from 1 to 32768");
  return block;
}

bool BlocksAreOuter(const Node& node) { return node.Choice("mode", {"DCR", "CRD"}) == 0; }

Values LowerDepthToSpace(Lowering& g, const Node& node) {
  const int64_t b = BlockOf(node);
  const Value& x = node.input(0);
  const int64_t n = x.length(0), c = x.length(1) / (b * b), h = x.length(2), w = x.length(3);
  const Value blocks = BlocksAreOuter(node)
                           ? Transposed(g.Reshape(x, {n, b, b, c, h, w}), {0, 3, 4, 1, 5, 2})
                           : Transposed(g.Reshape(x, {n, c, b, b, h, w}), {0, 1, 4, 2, 5, 3});
  return {g.Reshape(blocks, {n, c, h * b, w * b})};
}

Values LowerSpaceToDepth(Lowering& g, const Node& node) {
  const int64_t b = BlockOf(node);
  const Value& x = node.input(0);
  const int64_t n = x.length(0), c = x.length(1), h = x.length(2) / b, w = x.length(3) / b;
  const Value blocks =
      Transposed(g.Reshape(x, {n, c, h, b, w, b}),
                 BlocksAreOuter(node) ? Shape{0, 3, 5, 1, 2, 4} : Shape{0, 1, 3, 5, 2, 4});
  return {g.Reshape(blocks, {n, c * b * b, h, w})};
}

}  // namespace

Value Tiled(Lowering& g, const Value& x, int axis, int64_t times) {
  if (times == 1) return x;
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis, times);
  const Value copies = Broadcast(Unsqueezed(x, axis), shape);
  shape.erase(shape.begin() + axis);
  shape[axis] *= times;
  return g.Reshape(copies, shape);
}

void AddMoversOperators(OperatorTable& table) {
  table["Slice"] = {LowerSlice, {"starts", "ends", "axes"}};
  table["Split"] = {LowerSplit, {"axis", "split", "num_outputs"}};
  table["Concat"] = {LowerConcat, {"axis"}};
  table["Tile"] = {LowerTile};
  table["DepthToSpace"] = {LowerDepthToSpace, {"blocksize", "mode"}};
  table["SpaceToDepth"] = {LowerSpaceToDepth, {"blocksize", "mode"}};
}

}  // namespace opserve::onnx
