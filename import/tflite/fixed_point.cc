#include "import/tflite/fixed_point.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "import/onnx/convolution.h"
#include "import/onnx/ops/reductions.h"
#include "import/onnx/quantized/integer_product.h"

namespace opserve::tflite {
namespace {

using onnx::IntegerProduct, onnx::Quantized;

// With one zero point, and with one scale unless it may have one along that axis.
bool HoldsBytes(const TensorInfo& tensor, std::optional<int64_t> axis = {}) {
  const Quantization& q = tensor.quantization;
  return tensor.quantized() && onnx::IsByte(tensor.type) && (!q.axis || q.axis == axis) &&
         q.zero_point.size() == 1 && q.zero_point[0] >= MinOf(tensor.type) &&
         std::cmp_less_equal(q.zero_point[0], MaxOf(tensor.type)) && std::isnormal(q.scale[0]) &&
         q.scale[0] > 0;
}

std::optional<IntegerEnding> EndingOf(const Step& s,
                                      std::optional<std::pair<float, float>> bounds) {
  const TensorInfo& y = s.output();
  if (!bounds || !HoldsBytes(y)) return std::nullopt;
  const auto zero_point = static_cast<int>(y.quantization.zero_point[0]);
  const auto lowest = static_cast<float>(MinOf(y.type) - zero_point);
  const auto steps = [&](float bound) {
    return std::clamp(std::round(bound / y.quantization.scale[0]), lowest, lowest + 255);
  };
  return IntegerEnding{y.type, steps(bounds->first), steps(bounds->second), zero_point};
}

// What the sums of each filter are multiplied by. Empty if one is out of range.
std::vector<FixedPoint> FactorsOf(const Step& s) {
  const float x = s.input(0).quantization.scale[0], y = s.output().quantization.scale[0];
  std::vector<FixedPoint> factors;
  for (const float w : s.input(1).quantization.scale) {
    const std::optional<FixedPoint> factor = FixedPointOf(double{x} * w / y);
    if (!factor) return {};
    factors.push_back(*factor);
  }
  return factors;
}

std::optional<IntegerProduct> ConvolutionOf(const Attributes& attributes, Lowering& g,
                                            const Quantized& x, const Quantized& w) {
  const onnx::Instruction conv{.type = "Conv", .label = {}, .attributes = attributes};
  return IntegerProduct::OfConv(g, {conv, {Dequantize(g, x), Dequantize(g, w)}}, x, w);
}

bool NamesPixels(const TensorInfo& axes) {
  if (!axes.constant || axes.constant->tensor.spec != TensorSpec{DType::kS32, {2}}) return false;
  const auto axis = [&](int64_t i) {
    return std::fmod(ToDouble(axes.constant->tensor.At(i)) + 4, 4);
  };
  return axis(0) * axis(1) == 2;
}

// A depthwise convolution with ones. TFLite divides the multiplier itself by their number.
std::optional<Value> MeanOfPixels(Lowering& g, const Quantized& x, FixedPoint factor,
                                  const IntegerEnding& ending) {
  const Shape& shape = x.stored.shape();
  const int64_t pixels = shape[1] * shape[2];
  if (pixels > 64 * 64 || x.stored.elements() == 0) return std::nullopt;
  const int shift =
      std::min(static_cast<int>(std::bit_width<uint64_t>(pixels)) - 1, 31 + factor.shift);
  factor = {static_cast<int32_t>((int64_t{factor.multiplier} << shift) / pixels),
            factor.shift - shift};
  const Quantized ones{g.Full(DType::kS8, {shape[3], 1, shape[1], shape[2]}, int64_t{1}), x.scale,
                       g.Full(DType::kS8, {}, int64_t{0})};
  const std::optional<IntegerProduct> sums =
      ConvolutionOf({MakeInt(onnx::kChannelsLast, 1)}, g, x, ones);
  if (!sums) return std::nullopt;
  return sums->InFixedPoint(g, ending, {&factor, 1}, g.Full(DType::kS32, {}, int64_t{0}));
}

}  // namespace

bool ConvolveBytes(Step& s, const Shape& order, const Attributes& attributes, int activation) {
  const int64_t filter_axis = order[0];
  const std::optional<IntegerEnding> ending = EndingOf(s, s.BoundsOf(activation));
  const TensorInfo& weights = s.input(1);
  if (!ending || !HoldsBytes(s.input(0)) || !HoldsBytes(weights, filter_axis) ||
      !weights.constant || weights.shape.size() != order.size() ||
      weights.constant->tensor.spec.elements() == 0 ||
      weights.constant->tensor.spec.elements() / weights.shape[filter_axis] > INTEGER_DEPTH) {
    return false;
  }
  const std::vector<FixedPoint> factors = FactorsOf(s);
  if (factors.empty()) return false;
  const std::array zero_points{s.input(0).quantization.zero_point[0],
                               weights.quantization.zero_point[0]};
  const auto lower = [=, ending = *ending](Lowering& g, const Node& node) {
    const auto operand = [&](size_t i) {
      const Value& stored = node.input(i);
      return Quantized{stored, g.Full(DType::kF32, {}, 1.0),
                       g.Full(stored.dtype, {}, zero_points[i])};
    };
    const std::optional<IntegerProduct> product =
        ConvolutionOf(attributes, g, operand(0), operand(1));
    if (!product)
      Refuse("its input ", ToString(node.input(0).spec()),
             " is empty, or does not fit its weights");
    return product->InFixedPoint(
        g, ending, factors, node.optional_input(2).value_or(g.Full(DType::kS32, {}, int64_t{0})));
  };
  const Slot w = s.Emit("Transpose", {s.Stored(1)}, {MakeInts("perm", order)});
  s.GiveStored(s.Compute({s.Stored(0), w, s.has_input(2) ? s.Stored(2) : onnx::kNoSlot}, lower));
  return true;
}

bool AddBytes(Step& s, int activation) {
  const std::optional<IntegerEnding> ending = EndingOf(s, s.BoundsOf(activation));
  const TensorInfo& a = s.input(0);
  const TensorInfo& b = s.input(1);
  if (!ending || !HoldsBytes(a) || !HoldsBytes(b) || a.type != ending->type || b.type != a.type)
    return false;
  const double step = 2.0 * std::max(a.quantization.scale[0], b.quantization.scale[0]);
  const std::array numbers{a.quantization.scale[0] / step, b.quantization.scale[0] / step,
                           step / (1 << INTEGER_SUM_BITS) / s.output().quantization.scale[0]};
  IntegerSum sum{{static_cast<int>(a.quantization.zero_point[0]),
                  static_cast<int>(b.quantization.zero_point[0])},
                 {},
                 *ending};
  for (size_t i = 0; i < numbers.size(); ++i) {
    const std::optional<FixedPoint> factor = FixedPointOf(numbers[i]);
    if (!factor || factor->shift > 0) return false;
    sum.factors[i] = *factor;
  }
  s.GiveStored(s.Compute({s.Stored(0), s.Stored(1)}, [sum](Lowering& g, const Node& node) {
    const Shape shape = onnx::BroadcastShape(node.input(0).shape(), node.input(1).shape());
    for (const Value& x : node.inputs()) onnx::ExpectType("an input", x, sum.ending.type);
    return g.Run(MakeIntegerSumOp(sum),
                 {Broadcast(node.input(0), shape), Broadcast(node.input(1), shape)})[0];
  }));
  return true;
}

bool AverageBytes(Step& s) {
  const std::optional<IntegerEnding> ending = EndingOf(s, std::pair(-INFINITY, INFINITY));
  const TensorInfo& x = s.input(0);
  if (!ending || !HoldsBytes(x) || x.shape.size() != 4 || !NamesPixels(s.input(1))) return false;
  const double ratio = double{x.quantization.scale[0]} / s.output().quantization.scale[0];
  const std::optional<FixedPoint> factor = FixedPointOf(ratio);
  if (!factor) return false;
  const auto lower = [=, zero = x.quantization.zero_point[0], keeps_axes = s.options().Flag(0)](
                         Lowering& g, const Node& node) {
    const Value& stored = node.input(0);
    onnx::ExpectRank("its input", stored, 4, 4);
    const Quantized steps{stored, g.Full(DType::kF32, {}, 1.0), g.Full(stored.dtype, {}, zero)};
    std::optional<Value> y = MeanOfPixels(g, steps, *factor, *ending);
    if (!y) {
      y = onnx::Quantize(
          g, onnx::Reduce(g, onnx::Aggregate::kMean, Dequantize(g, steps), {1, 2}, true),
          g.Full(DType::kF32, {}, 1 / ratio),
          g.Full(ending->type, {}, int64_t{ending->zero_point}));
    }
    return keeps_axes ? *y : onnx::Squeezed(onnx::Squeezed(*y, 1), 1);
  };
  s.GiveStored(s.Compute({s.Stored(0)}, lower));
  return true;
}

}  // namespace opserve::tflite
