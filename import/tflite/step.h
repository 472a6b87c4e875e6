// One TFLite operator, as the function that translates it sees it.
//
// It becomes instructions of ONNX, on real numbers: each quantized input gets a DequantizeLinear,
// and each quantized output a QuantizeLinear. Lowering then folds those where it can. The operators
// of fixed_point.h take the bytes themselves.
#pragma once

#include "import/onnx/fusions/matcher.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/program.h"
#include "import/tflite/tensors.h"

namespace opserve::tflite {

using onnx::Attribute, onnx::Lowering, onnx::Node, onnx::Slot, onnx::Value, onnx::Values;
using onnx::MakeFloat, onnx::MakeInt, onnx::MakeInts, onnx::MakeString;
using onnx::Refuse, onnx::Unsupported;
using Attributes = std::vector<Attribute>;

// A subgraph while it is being translated.
struct Translation {
  std::vector<TensorInfo> tensors;
  std::vector<Slot> slots;  // Of each tensor's stored numbers, once it has them.
  onnx::Program program = {};

  const TensorInfo& TensorAt(int64_t index) const;
  Slot SlotOf(int64_t index);
};

class Step {
 public:
  using Lower = std::function<Value(Lowering&, const Node&)>;

  Step(Translation& translation, const Table& table, std::string label);

  const Table& options() const { return options_; }
  std::string_view custom_options() const;
  size_t input_count() const { return inputs_.size(); }
  size_t output_count() const { return outputs_.size(); }
  bool has_input(size_t index) const { return index < inputs_.size() && inputs_[index] != -1; }
  const TensorInfo& input(size_t index) const;
  const TensorInfo& output(size_t index = 0) const;

  Slot Stored(size_t input);
  // Its real numbers, with their axes in this order if there is one.
  Slot Real(size_t input, const Shape& order = {});
  std::vector<Slot> AllReal();
  // The real numbers of a bias, for the product of the inputs x and w. kNoSlot if it is absent.
  Slot Bias(size_t input, size_t x, size_t w);

  Slot Constant(Tensor tensor);
  Slot Ints(const Shape& values) { return Constant(Tensor::Of({std::ssize(values)}, values)); }

  // An operator of ONNX.
  Slot Emit(std::string type, std::vector<Slot> inputs, Attributes attributes = {});
  std::vector<Slot> EmitMany(std::string type, std::vector<Slot> inputs, size_t outputs,
                             Attributes attributes, std::shared_ptr<const onnx::Operator> own = {});
  // What ONNX has no operator for. `lower` is called for each set of lengths.
  Slot Compute(std::vector<Slot> inputs, const Lower& lower, std::string type = "tflite");
  // The same, if it only moves the elements of its first input.
  Slot Move(std::vector<Slot> inputs, const Lower& lower) {
    return Compute(std::move(inputs), lower, onnx::kMoveOperator);
  }
  Slot Clipped(Slot x, float least, float most);
  // By the activation that this field of the options names.
  Slot Activated(Slot x, int field);
  // Nothing if that activation does more than clip.
  std::optional<std::pair<float, float>> BoundsOf(int field) const;

  // Defines an output by its real numbers.
  void Give(Slot real, size_t output = 0);
  void GiveStored(Slot stored, size_t output = 0);

 private:
  Slot Scaled(const char* type, Slot x, DType stored, const Quantization& q);

  Translation& translation_;
  const Table table_, options_;
  const std::vector<int64_t> inputs_, outputs_;
  const std::string label_;
};

// x in the type of that output.
Slot Converted(Step& s, Slot x, size_t output = 0);
// An input [axes, 2], in the order that Pad takes.
Slot PadsOf(Step& s, size_t input);
// The options of convolutions and pools start with the padding and the strides.
Attributes WindowsOf(const Table& options);

// Lowers an operator of ONNX at once, for a `Lower` function.
Values LowerAs(Lowering& g, std::string type, std::vector<std::optional<Value>> inputs,
               Attributes attributes = {}, size_t outputs = 1);

// By the name of an operator. Each file of ops/ adds some.
using Translators = std::map<std::string, std::function<void(Step&)>, std::less<>>;
void AddDetection(Translators& table);
void AddElementwise(Translators& table);
void AddLayers(Translators& table);
void AddMovers(Translators& table);
void AddReductions(Translators& table);
void AddSpatial(Translators& table);

}  // namespace opserve::tflite
