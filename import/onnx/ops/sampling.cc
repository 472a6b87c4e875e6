// The operators that read pictures at points that the data give.
#include <algorithm>

#include "import/onnx/operator_table.h"
#include "import/onnx/ops/indexing.h"
#include "import/onnx/ops/products.h"
#include "kernels/ops/sample/grid_sample.h"
#include "kernels/ops/sample/roi_align.h"

namespace opserve::onnx {
namespace {

// With its channels last.
Value SampledPictures(const Value& x) {
  constexpr int64_t kLongest = 1 << 24;  // f32 tells the pixels apart.
  ExpectFloat("X", x);
  const auto [shortest, longest] = std::ranges::minmax(std::span(x.shape()).subspan(2));
  if (shortest == 0 || longest > kLongest) {
    Refuse("X is ", ToString(x.shape()), "; a picture's sides must be from 1 to ", kLongest);
  }
  return AxisMoved(x, 1, -1);
}

Values LowerGridSample(Lowering& g, const Node& node) {
  const Value& x = node.input(0);
  const Value& grid = node.input(1);
  ExpectRank("X", x, 3, 5);
  ExpectRank("grid", grid, x.rank(), x.rank());
  Shape shape = grid.shape();
  shape.front() = x.length(0);
  shape.back() = x.rank() - 2;
  ExpectShape("grid", grid, shape);
  const GridSampling sampling{
      std::array{2, 2, 1, 4,
                 4}[node.Choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"})],
      static_cast<GridSampling::Outside>(
          node.Choice("padding_mode", {"zeros", "border", "reflection"})),
      node.Int("align_corners", 0) != 0};
  const Values y = g.Run(MakeGridSample(sampling), {SampledPictures(x), g.Cast(grid, RealType(x))});
  return {AxisMoved(y[0], -1, 1)};
}

Values LowerAffineGrid(Lowering& g, const Node& node) {
  const Value& theta = node.input(0);
  ExpectFloat("theta", theta);
  const Shape size = node.IntsOf(1);
  if (size.size() != 4 && size.size() != 5)
    Refuse("size is ", ToString(size), "; it must have 4 or 5 lengths");
  const int axes = static_cast<int>(size.size()) - 2;
  ExpectShape("theta", theta, {size[0], axes, axes + 1});
  Shape shape(size.begin() + 2, size.end());
  shape.push_back(1);
  const Value ones = g.Full(theta.dtype, shape, 1.0);
  const bool corners = node.Int("align_corners", 0) != 0;
  std::vector<Value> coordinates;
  for (int axis = axes - 1; axis >= 0; --axis) {
    const auto length = static_cast<double>(shape[axis]);
    const double step = 2 / std::max(corners ? length - 1 : length, 1.0);
    const Value line = g.Map(Fn::kAdd,
                             {g.Map(Fn::kMul, {g.Iota(shape[axis]), step}, RealType(theta)),
                              corners ? -1 : step / 2 - 1},
                             theta.dtype);
    coordinates.push_back(Broadcast(AlongAxis(line, ones, axis), shape));
  }
  coordinates.push_back(ones);
  const Value points = g.Reshape(g.Concat(coordinates, -1), {ones.elements(), axes + 1});
  shape.back() = axes;
  shape.insert(shape.begin(), size[0]);
  return {g.Reshape(MatMul(g, points, AxisMoved(theta, 1, 2)), shape)};
}

Values LowerRoiAlign(Lowering& g, const Node& node) {
  constexpr int64_t kMostBins = 1 << 12;
  const Value& x = node.input(0);
  ExpectRank("X", x, 4, 4);
  ExpectIndices("batch_indices", node.input(2));
  ExpectRank("batch_indices", node.input(2), 1, 1);
  const int64_t boxes = node.input(2).length(0);
  ExpectShape("rois", node.input(1), {boxes, 4});
  const int64_t rows = node.Int("output_height", 1), columns = node.Int("output_width", 1);
  const int64_t samples = node.Int("sampling_ratio", 0);
  if (std::min(rows, columns) < 1 || std::max({rows, columns, samples}) > kMostBins) {
    Refuse("output_height, output_width and sampling_ratio must be from 1 to ", kMostBins);
  }
  if (boxes == 0 || x.length(1) == 0)
    return {g.Full(x.dtype, {boxes, x.length(1), rows, columns}, 0.0)};
  if (x.length(0) == 0) Refuse("X has no picture for the boxes");
  const RoiAlignment alignment{
      .rows = rows,
      .columns = columns,
      .samples = static_cast<int>(std::max<int64_t>(samples, 0)),
      .maximum = node.Choice("mode", {"avg", "max"}) == 1,
      .half_pixel = node.opset() >= 16 && node.Choice("coordinate_transformation_mode",
                                                      {"half_pixel", "output_half_pixel"}) == 0,
      .scale = node.Float("spatial_scale", 1)};
  const Values y = g.Run(
      MakeRoiAlign(alignment),
      {SampledPictures(x), g.Cast(node.input(1), RealType(x)), g.Cast(node.input(2), DType::kS64)});
  return {AxisMoved(y[0], -1, 1)};
}

}  // namespace

void AddSamplingOperators(OperatorTable& table) {
  table["GridSample"] = {LowerGridSample, {"align_corners", "mode", "padding_mode"}};
  table["AffineGrid"] = {LowerAffineGrid, {"align_corners"}};
  table["RoiAlign"] = {LowerRoiAlign,
                       {"coordinate_transformation_mode", "mode", "output_height", "output_width",
                        "sampling_ratio", "spatial_scale"}};
}

}  // namespace opserve::onnx
