// The operators that have weights.
#include <numeric>

#include "import/onnx/convolution.h"
#include "import/tflite/fixed_point.h"

namespace opserve::tflite {
namespace {

// Old converters wrote s8 weights as u8 where the activations are floats.
void ExpectPlainWeights(const Step& s) {
  if (IsFloat(s.input(0).type) && s.input(1).type == DType::kU8) {
    Unsupported("unsupported: u8 weights with float activations; convert the model again");
  }
}

// `order` makes the weights [filters, channels, height, width]. The options have the activation at
// that field, and the dilations after it.
void Convolve(Step& s, const Shape& order, int activation) {
  ExpectPlainWeights(s);
  const Table& o = s.options();
  Attributes attributes = WindowsOf(o);
  attributes.insert(attributes.end(),
                    {MakeInts("dilations", {o.Int(activation + 2, 1), o.Int(activation + 1, 1)}),
                     MakeInt(onnx::kChannelsLast, 1)});
  if (ConvolveBytes(s, order, attributes, activation)) return;
  const Slot y = s.Emit("Conv", {s.Real(0), s.Real(1, order), s.Bias(2, 0, 1)}, attributes);
  s.Give(s.Activated(y, activation));
}

void ConvolveTransposed(Step& s) {
  Attributes attributes = WindowsOf(s.options());
  const auto lower = [attributes](Lowering& g, const Node& node) {
    onnx::ExpectShape("the output's shape", node.input(3), {4});
    const Shape shape = node.IntsOf(3);
    Attributes all = attributes;
    all.push_back(MakeInts("output_shape", {shape[1], shape[2]}));
    const Value x = onnx::AxisMoved(node.input(0), -1, 1);
    return onnx::AxisMoved(
        LowerAs(g, "ConvTranspose", {x, node.input(1), node.optional_input(2)}, all)[0], 1, -1);
  };
  const std::vector inputs{s.Real(2), s.Real(1, {3, 0, 1, 2}), s.Bias(3, 2, 1), s.Stored(0)};
  s.Give(s.Activated(s.Compute(inputs, lower, "ConvTranspose"), 3));
}

void ConnectFully(Step& s) {
  enum { kActivation, kWeightsFormat, kKeepsAxes };
  ExpectPlainWeights(s);
  if (s.options().Code(kWeightsFormat) != 0) Unsupported("unsupported: shuffled weights");
  Slot x = s.Real(0);
  if (!s.options().Flag(kKeepsAxes)) {
    x = s.Move({x, s.Stored(1)}, [](Lowering& g, const Node& node) {
      return LowerAs(g, "Reshape", {node.input(0), g.Ints({-1, node.input(1).length(-1)})})[0];
    });
  }
  Slot y = s.Emit("MatMul", {x, s.Real(1, {1, 0})});
  if (s.has_input(2)) y = s.Emit("Add", {y, s.Bias(2, 0, 1)});
  s.Give(s.Activated(y, kActivation));
}

void MultiplyMatrices(Step& s) {
  std::vector<Slot> operands;
  for (const int i : {0, 1}) {
    Shape order(s.options().Flag(i) ? s.input(i).shape.size() : 0);
    std::iota(order.begin(), order.end(), 0);
    if (order.size() > 1) std::swap(order.end()[-1], order.end()[-2]);
    operands.push_back(s.Real(i, order));
  }
  s.Give(s.Emit("MatMul", operands));
}

}  // namespace

void AddLayers(Translators& table) {
  table["CONV_2D"] = [](Step& s) { Convolve(s, {0, 3, 1, 2}, 3); };
  table["DEPTHWISE_CONV_2D"] = [](Step& s) { Convolve(s, {3, 0, 1, 2}, 4); };
  table["TRANSPOSE_CONV"] = ConvolveTransposed;
  table["FULLY_CONNECTED"] = ConnectFully;
  table["BATCH_MATMUL"] = MultiplyMatrices;
}

}  // namespace opserve::tflite
