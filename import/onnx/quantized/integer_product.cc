#include "import/onnx/quantized/integer_product.h"

#include <algorithm>

#include "import/onnx/convolution.h"
#include "import/onnx/ops/movers.h"
#include "import/onnx/ops/reductions.h"
#include "kernels/common/planning.h"

namespace opserve::onnx {
namespace {

constexpr int kNoAxis = -1;

// Whether packing, which turns u8 into s8, makes them all 0.
bool PackToZero(const Value& zero_points) {
  const double middle = zero_points.dtype == DType::kU8 ? 128 : 0;
  return zero_points.known() && std::ranges::all_of(zero_points.Contents(), [&](const Scalar& z) {
           return ToDouble(z) == middle;
         });
}

Shape WithMatrix(Shape outer, int64_t rows, int64_t columns) {
  outer.insert(outer.end(), {rows, columns});
  return outer;
}

}  // namespace

std::optional<Value> IntegerProduct::TakeParameters(Lowering& g, const Quantized& x,
                                                    const Quantized& w, int axis) {
  if (!IsByte(x.stored.dtype) || !IsByte(w.stored.dtype)) return std::nullopt;
  const auto x_scale = OnlyAlong(g, x.scale, x.stored.shape(), kNoAxis);
  const auto x_zero = OnlyAlong(g, x.zero_point, x.stored.shape(), kNoAxis);
  const auto w_scale = OnlyAlong(g, w.scale, w.stored.shape(), axis);
  if (!x_scale || !x_zero || !w_scale) return std::nullopt;
  zero_point_ = *x_zero;
  scale_ = g.Map(Fn::kMul, {*x_scale, *w_scale}, DType::kF32);
  bias_ = g.Full(DType::kF32, {1}, 0.0);
  return OnlyAlong(g, w.zero_point, w.stored.shape(), axis);
}

void IntegerProduct::PackWeights(Lowering& g, const Value& matrices, const Value& zero_points) {
  const std::vector<Value> packed = g.RunOnViews(MakeIntegerPackOp(matrices.view), {matrices});
  weights_ = {packed[0], packed[1], std::nullopt};
  if (!PackToZero(zero_points)) weights_[2] = ForEachMatrix(g, zero_points);
}

std::optional<IntegerProduct> IntegerProduct::OfConv(Lowering& g, const Node& node,
                                                     const Quantized& x, const Quantized& w) {
  ConvGeometry conv(node);
  const Shape shape = conv.PlaceWindows();
  const bool channels_last = node.has(kChannelsLast), line = conv.windows.size() == 1;
  IntegerProduct p;
  const std::optional<Value> zero_points = p.TakeParameters(g, x, w, 0);
  if (!zero_points || conv.windows.size() > 2) return std::nullopt;
  const int64_t filters = shape[1], depth = conv.w.elements() / filters;
  if (depth > INTEGER_DEPTH) return std::nullopt;

  p.shape_ = shape;
  if (channels_last) std::rotate(p.shape_.begin() + 1, p.shape_.begin() + 2, p.shape_.end());
  p.column_axis_ = channels_last ? conv.x.rank() - 1 : 1;
  p.x_ = channels_last ? x.stored : AxisMoved(x.stored, 1, -1);
  if (line) p.x_ = Unsqueezed(p.x_, 1);
  const auto axis_of = [](const Sliding& s, int64_t outputs) {
    return IntegerAxisOf(outputs, s.taps, s.pixels, s.stride, s.dilation, s.before);
  };
  const IntegerAxis down = line ? axis_of({}, 1) : axis_of(conv.windows[0], shape[2]);
  const IntegerAxis across = axis_of(conv.windows.back(), shape.back());
  const Value rows = g.Reshape(AxisMoved(w.stored, 1, -1), {filters, depth});

  if (conv.groups == 1 || conv.w.length(1) > 1 || !rows.constant() || !zero_points->constant()) {
    const Value matrices = g.Reshape(rows, {conv.groups, filters / conv.groups, depth});
    p.PackWeights(g, Transposed(matrices, {0, 2, 1}), *zero_points);
    p.make_ = std::bind_front(MakeIntegerConvOp, down, across, filters);
    return p;
  }
  // Each filter gets its own copy of its channel.
  Shape wide = p.x_.shape();
  wide.back() = filters;
  p.x_ = g.Reshape(Tiled(g, Unsqueezed(p.x_, 4), 4, filters / conv.groups), wide);
  const Quantized taps{Transposed(rows, {1, 0}), g.Full(DType::kF32, {}, 1.0), *zero_points};
  const Value sums = Reduce(g, Aggregate::kSum, Dequantize(g, taps), {0}, false);
  p.weights_ = {Dequantize(g, taps, DType::kS16), g.Cast(sums, DType::kS32)};
  p.make_ = std::bind_front(MakeIntegerFilterOp, down, across);
  p.takes_residual_ = false;
  return p;
}

std::optional<IntegerProduct> IntegerProduct::OfMatMul(Lowering& g, const Quantized& a,
                                                       const Quantized& b) {
  const Value& left = a.stored;
  const Value& right = b.stored;
  if (left.rank() < 2 || right.rank() < 2 || left.length(-1) != right.length(-2) ||
      left.length(-1) > INTEGER_DEPTH) {
    return std::nullopt;
  }
  IntegerProduct p;
  const std::optional<Value> zero_points = p.TakeParameters(g, a, b, right.rank() - 1);
  if (!zero_points) return std::nullopt;
  const int64_t rows = left.length(-2), depth = left.length(-1), columns = right.length(-1);
  const Shape outer = BroadcastShape({left.shape().begin(), left.shape().end() - 2},
                                     {right.shape().begin(), right.shape().end() - 2});
  p.shape_ = WithMatrix(outer, rows, columns);
  p.column_axis_ = static_cast<int>(p.shape_.size()) - 1;
  const Value x = Broadcast(left, WithMatrix(outer, rows, depth));
  const bool shared = right.elements() == depth * columns;
  const Value w = shared ? right : Broadcast(right, WithMatrix(outer, depth, columns));
  p.matrices_ = w.elements() / depth / columns;
  p.x_ = g.Reshape(x, {p.matrices_, x.elements() / depth / p.matrices_, depth});
  p.PackWeights(g, g.Reshape(w, {p.matrices_, depth, columns}), *zero_points);
  p.make_ = std::bind_front(MakeIntegerMatMulOp, columns);
  return p;
}

std::optional<IntegerProduct> IntegerProduct::OfIntegerNode(Lowering& g, const Node& node) {
  const Quantized x = IntegerOperandOf(g, node, 0), w = IntegerOperandOf(g, node, 1);
  if (node.type() == "MatMulInteger") return OfMatMul(g, x, w);
  return OfConv(g, node.With({Dequantize(g, x), Dequantize(g, w)}), x, w);
}

bool IntegerProduct::Multiply(Lowering& g, const Value& factor) {
  if (residual_ || !bounds_.open() || factor.dtype != DType::kF32) return false;
  const std::optional<Value> list = OnlyAlong(g, factor, shape_, column_axis_);
  if (!list) return false;
  const auto is = [](const Value& x, double number) {
    return x.elements() == 1 && x.known() && ToDouble(x.Contents()[0]) == number;
  };
  scale_ = is(scale_, 1) ? *list : g.Map(Fn::kMul, {scale_, *list});
  if (!is(bias_, 0)) bias_ = g.Map(Fn::kMul, {bias_, *list});
  return true;
}

bool IntegerProduct::Add(Lowering& g, const Value& addend) {
  if (residual_ || !bounds_.open() || addend.dtype != DType::kF32) return false;
  const std::optional<Value> list = OnlyAlong(g, addend, shape_, column_axis_);
  if (list) bias_ = g.Map(Fn::kAdd, {bias_, *list});
  return list.has_value();
}

bool IntegerProduct::AddToColumns(Lowering& g, const Value& list) {
  ExpectShape("B", list, {shape_[column_axis_]});
  Shape shape(shape_.size() - column_axis_, 1);
  shape[0] = list.elements();
  return Add(g, g.Reshape(list, shape));
}

bool IntegerProduct::Clip(float least, float most) {
  Bounds& bounds = residual_ ? residual_->bounds : bounds_;
  if (!(least <= most)) return false;
  bounds = {std::clamp(bounds.least, least, most), std::clamp(bounds.most, least, most)};
  return true;
}

bool IntegerProduct::AddAfterRounding(const Grid& own, const Quantized& other) {
  const std::optional<Grid> grid = GridOf(other);
  if (!takes_residual_ || residual_ || !grid ||
      other.stored.spec() != TensorSpec{grid->type, shape_}) {
    return false;
  }
  residual_ = {other.stored, *grid, own};
  return true;
}

IntegerProduct::Bounds IntegerProduct::Bounds::On(const Grid& grid) const {
  const auto lowest = static_cast<float>(MinOf(grid.type) - grid.zero_point);
  const auto steps = [&](float bound) {
    return std::clamp(std::rint(bound / grid.scale), lowest, lowest + 255);
  };
  return {steps(least), steps(most)};
}

Value IntegerProduct::Sums(Lowering& g) const { return Run(g, {}, {}, {}); }

Value IntegerProduct::Reals(Lowering& g) const {
  return Run(g, {DType::kF32, bounds_.least, bounds_.most}, scale_, bias_);
}

Value IntegerProduct::Rounded(Lowering& g, const Grid& y) const {
  const Grid& first = residual_ ? residual_->own : y;
  const Bounds steps = bounds_.On(first);
  IntegerEnding ending{y.type, steps.least, steps.most, y.zero_point};
  if (residual_) {
    ending.own_scale = first.scale / y.scale;
    ending.residual_scale = residual_->grid.scale / y.scale;
    ending.residual_zero_point = residual_->grid.zero_point;
    ending.last_least = residual_->bounds.On(y).least;
    ending.last_most = residual_->bounds.On(y).most;
  }
  return Run(g, ending, g.Map(Fn::kDiv, {scale_, double{first.scale}}),
             g.Map(Fn::kDiv, {bias_, double{first.scale}}));
}

Value IntegerProduct::InFixedPoint(Lowering& g, const IntegerEnding& ending,
                                   std::span<const FixedPoint> factors, const Value& bias) const {
  const Shape columns{shape_[column_axis_]}, count{std::ssize(factors)};
  std::vector<int32_t> multipliers, shifts;
  for (const auto [multiplier, shift] : factors) {
    multipliers.push_back(multiplier);
    shifts.push_back(shift);
  }
  const Value scale = g.Literal(Tensor::Of(count, multipliers));
  if (scale.elements() != 1) ExpectShape("the list of scales", scale, columns);
  if (bias.rank() != 0) ExpectShape("the bias", bias, columns);
  ExpectType("the bias", bias, DType::kS32);
  return Run(g, ending, scale, bias, g.Literal(Tensor::Of(count, shifts)));
}

Value IntegerProduct::ForEachMatrix(Lowering& g, const Value& list) const {
  return list.elements() == 1 ? list : Tiled(g, list, 0, matrices_);
}

Value IntegerProduct::Run(Lowering& g, const IntegerEnding& ending,
                          const std::optional<Value>& scale, const std::optional<Value>& bias,
                          const std::optional<Value>& shift) const {
  std::vector<std::optional<Value>> operands{x_, zero_point_};
  for (const std::optional<Value>& list : {scale, bias, shift}) {
    operands.push_back(list ? std::optional(ForEachMatrix(g, *list)) : list);
  }
  operands.emplace_back();
  if (residual_) operands.back() = AxisMoved(residual_->stored, column_axis_, -1);
  operands.insert(operands.end(), weights_.begin(), weights_.end());
  Shape stored = shape_;
  std::rotate(stored.begin() + column_axis_, stored.begin() + column_axis_ + 1, stored.end());
  return AxisMoved(g.Reshape(g.Run(make_(ending), operands)[0], stored), -1, column_axis_);
}

}  // namespace opserve::onnx
