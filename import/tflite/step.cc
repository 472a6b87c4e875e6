#include "import/tflite/step.h"

#include <algorithm>
#include <cmath>

#include "core/printable.h"

namespace opserve::tflite {
namespace {

constexpr int kOpset = 21;
enum OperatorField { kInputs = 1, kOutputs, kOptions = 4, kCustomOptions };

}  // namespace

const TensorInfo& Translation::TensorAt(int64_t index) const {
  if (index < 0 || index >= std::ssize(tensors)) Refuse("there is no tensor ", index);
  return tensors[index];
}

Slot Translation::SlotOf(int64_t index) {
  const TensorInfo& tensor = TensorAt(index);
  if (slots[index] != onnx::kNoSlot) return slots[index];
  if (!tensor.constant)
    Refuse("it reads \"", Printable(tensor.name), "\" before anything defines it");
  return slots[index] = program.NewSlot(tensor.constant);
}

Step::Step(Translation& translation, const Table& table, std::string label)
    : translation_(translation),
      table_(table),
      options_(table.Child(kOptions)),
      inputs_(table.Ints(kInputs)),
      outputs_(table.Ints(kOutputs)),
      label_(std::move(label)) {}

std::string_view Step::custom_options() const { return table_.Bytes(kCustomOptions); }

const TensorInfo& Step::input(size_t index) const {
  if (!has_input(index)) Refuse("its input ", index + 1, " is missing");
  return translation_.TensorAt(inputs_[index]);
}

const TensorInfo& Step::output(size_t index) const {
  if (index >= outputs_.size()) Refuse("its output ", index + 1, " is missing");
  return translation_.TensorAt(outputs_[index]);
}

Slot Step::Stored(size_t index) {
  input(index);
  return translation_.SlotOf(inputs_[index]);
}

Slot Step::Real(size_t index, const Shape& order) {
  const TensorInfo& tensor = input(index);
  Slot x = Stored(index);
  Quantization q = tensor.quantization;
  if (!order.empty()) {
    x = Emit("Transpose", {x}, {MakeInts("perm", order)});
    if (q.axis) q.axis = std::ranges::find(order, *q.axis) - order.begin();
  }
  return tensor.quantized() ? Scaled("DequantizeLinear", x, tensor.type, q) : x;
}

std::vector<Slot> Step::AllReal() {
  std::vector<Slot> all{Real(0)};
  for (size_t i = 1; i < input_count(); ++i) all.push_back(Real(i));
  return all;
}

Slot Step::Bias(size_t index, size_t x, size_t w) {
  if (!has_input(index)) return onnx::kNoSlot;
  if (!input(x).quantized() || !input(w).quantized()) return Real(index);
  Quantization q{input(w).quantization.scale, {0}, 0};
  for (float& scale : q.scale) scale *= input(x).quantization.scale[0];
  return Scaled("DequantizeLinear", Stored(index), input(index).type, q);
}

Slot Step::Scaled(const char* type, Slot x, DType stored, const Quantization& q) {
  const std::vector<Scalar> zeros(q.zero_point.begin(), q.zero_point.end());
  const Tensor zero_point =
      onnx::ValueOrRefuse(Tensor::FromScalars({stored, {std::ssize(zeros)}}, zeros));
  return Emit(type, {x, Constant(Tensor::Of({std::ssize(q.scale)}, q.scale)), Constant(zero_point)},
              {MakeInt("axis", q.axis.value_or(0))});
}

Slot Step::Constant(Tensor tensor) {
  return translation_.program.NewSlot(
      std::make_shared<const onnx::StoredTensor>(onnx::StoredTensor{.tensor = std::move(tensor)}));
}

Slot Step::Emit(std::string type, std::vector<Slot> inputs, Attributes attributes) {
  return EmitMany(std::move(type), std::move(inputs), 1, std::move(attributes))[0];
}

std::vector<Slot> Step::EmitMany(std::string type, std::vector<Slot> inputs, size_t count,
                                 Attributes attributes, std::shared_ptr<const onnx::Operator> own) {
  std::vector<Slot> outputs(count);
  for (Slot& slot : outputs) slot = translation_.program.NewSlot();
  translation_.program.main.instructions.push_back({.type = std::move(type),
                                                    .label = label_,
                                                    .opset = kOpset,
                                                    .inputs = std::move(inputs),
                                                    .outputs = outputs,
                                                    .attributes = std::move(attributes),
                                                    .own = std::move(own)});
  return outputs;
}

Slot Step::Compute(std::vector<Slot> inputs, const Lower& lower, std::string type) {
  const onnx::Operator own{
      [lower](Lowering& g, const Node& node) { return Values{lower(g, node)}; }};
  return EmitMany(std::move(type), std::move(inputs), 1, {},
                  std::make_shared<onnx::Operator>(own))[0];
}

Slot Step::Clipped(Slot x, float least, float most) {
  return Emit("Clip", {x}, {MakeFloat("min", least), MakeFloat("max", most)});
}

std::optional<std::pair<float, float>> Step::BoundsOf(int field) const {
  constexpr std::array<std::pair<float, float>, 4> kBounds{
      {{-INFINITY, INFINITY}, {0, INFINITY}, {-1, 1}, {0, 6}}};
  const size_t code = options_.Code(field);
  return code < kBounds.size() ? std::optional(kBounds[code]) : std::nullopt;
}

Slot Step::Activated(Slot x, int field) {
  enum { kNone, kTanh = 4 };
  const int code = options_.Code(field);
  if (code == kNone) return x;
  if (const auto bounds = BoundsOf(field)) return Clipped(x, bounds->first, bounds->second);
  if (code != kTanh) Unsupported("unsupported: the fused activation ", code);
  return Emit("Tanh", {x});
}

void Step::Give(Slot real, size_t index) {
  const TensorInfo& tensor = output(index);
  if (tensor.quantized()) real = Scaled("QuantizeLinear", real, tensor.type, tensor.quantization);
  GiveStored(real, index);
}

void Step::GiveStored(Slot stored, size_t index) {
  output(index);
  translation_.slots[outputs_[index]] = stored;
}

Slot Converted(Step& s, Slot x, size_t output) {
  return s.Emit("Cast", {x}, {MakeInt("to", onnx::NumberOf(s.output(output).type))});
}

Slot PadsOf(Step& s, size_t input) {
  return s.Emit("Reshape", {s.Emit("Transpose", {s.Stored(input)}), s.Ints({-1})});
}

Attributes WindowsOf(const Table& options) {
  enum { kPadding, kStrideAcross, kStrideDown };
  return {MakeString("auto_pad", options.Code(kPadding) == 0 ? "SAME_UPPER" : "VALID"),
          MakeInts("strides", {options.Int(kStrideDown), options.Int(kStrideAcross)})};
}

Values LowerAs(Lowering& g, std::string type, std::vector<std::optional<Value>> inputs,
               Attributes attributes, size_t outputs) {
  const onnx::Instruction instruction{.type = std::move(type),
                                      .label = {},
                                      .opset = kOpset,
                                      .outputs = std::vector<Slot>(outputs),
                                      .attributes = std::move(attributes)};
  return onnx::OperatorOf(instruction).lower(g, {instruction, std::move(inputs)});
}

}  // namespace opserve::tflite
