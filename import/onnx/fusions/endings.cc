// A product takes, in this order: a batch norm, a scale and a shift if it is a convolution, a bias,
// a residual, an activation, and a last scale and shift. A fused norm takes a scale and a bias.
#include <cmath>

#include "import/onnx/fusions/fusions.h"
#include "import/onnx/ops/products.h"

namespace opserve::onnx {
namespace {

Instruction WithInput(Instruction instruction, size_t index, Slot slot) {
  if (instruction.inputs.size() <= index) instruction.inputs.resize(index + 1, kNoSlot);
  instruction.inputs[index] = slot;
  return instruction;
}

bool Has(const Instruction& instruction, absl::string_view attribute) {
  return FindAttribute(instruction.attributes, attribute) != nullptr;
}

const Instruction* SoleProduct(const Matcher& m, Slot slot) {
  const Instruction* conv = m.SoleMaker(slot, "Conv");
  return conv != nullptr ? conv : m.SoleMaker(slot, "MatMul");
}

// One that has no activation yet.
const Instruction* OpenProduct(const Matcher& m, Slot slot) {
  const Instruction* product = SoleProduct(m, slot);
  return product != nullptr && !Has(*product, kFusedActivation) ? product : nullptr;
}

// product * number, or product + number.
Fused WithNumber(Matcher& m, const Instruction& root, Slot first, Slot other) {
  const Instruction* product = SoleProduct(m, first);
  if (product == nullptr) return std::nullopt;
  const bool last = Has(*product, kFusedActivation);
  const char* const scale = last ? kFusedLastScale : kFusedScale;
  const char* const shift = last ? kFusedLastShift : kFusedShift;
  if (!last && (product->type != "Conv" || InputOf(product, kFusedResidual) != kNoSlot)) {
    return std::nullopt;
  }
  if (Has(*product, shift) || (root.type == "Mul" && Has(*product, scale))) return std::nullopt;
  const std::optional<double> number = m.Number(other);
  if (!number || !std::isfinite(*number) || static_cast<float>(*number) != *number)
    return std::nullopt;
  Instruction fused = *product;
  fused.attributes.push_back(MakeFloat(root.type == "Mul" ? scale : shift, *number));
  return fused;
}

Fused WithBatchNorm(const Matcher& m, const Instruction& norm) {
  const Instruction* conv = OpenProduct(m, InputOf(&norm, 0));
  if (conv == nullptr || conv->type != "Conv" || conv->inputs.size() > kFusedResidual ||
      Has(*conv, kFusedScale) || Has(*conv, kFusedShift) ||
      IntAttribute(norm, "training_mode", 0) != 0 || IntAttribute(norm, "spatial", 1) != 1) {
    return std::nullopt;
  }
  Instruction fused = *conv;
  for (size_t i = 0; i < 4; ++i)
    fused = WithInput(fused, kFusedBatchNorm + i, InputOf(&norm, i + 1));
  fused.attributes.push_back(MakeFloat(kFusedEpsilon, FloatAttribute(norm, "epsilon", 1e-5F)));
  return fused;
}

Fused WithOperand(Matcher& m, const Instruction& root, Slot first, Slot other) {
  if (other == kNoSlot) return std::nullopt;
  if (Fused fused = WithNumber(m, root, first, other)) return fused;
  const size_t place = root.type == "Mul" ? 1 : 2;
  const Instruction* norm = m.SoleMaker(first, "opserve.Normalize");
  if (norm != nullptr && norm->inputs.size() <= place) return WithInput(*norm, place, other);

  const Instruction* product = root.type == "Add" ? OpenProduct(m, first) : nullptr;
  if (product == nullptr || InputOf(product, kFusedResidual) != kNoSlot) return std::nullopt;
  const bool as_bias = product->type == "MatMul" && InputOf(product, kFusedBias) == kNoSlot;
  return WithInput(*product, as_bias ? kFusedBias : kFusedResidual, other);
}

std::optional<Fn> FunctionOf(const Instruction& root) {
  static const std::map<std::string, Fn> kPlain{{"Relu", Fn::kRelu},
                                                {"Sigmoid", Fn::kSigmoid},
                                                {"Tanh", Fn::kTanh},
                                                {"HardSwish", Fn::kHardSwish}};
  if (kPlain.contains(root.type)) return kPlain.at(root.type);
  if (root.type == "Swish" && FloatAttribute(root, "alpha", 1) == 1) return Fn::kSilu;
  if (root.type == "Clip") return Fn::kClip;
  if (root.type != "Gelu") return std::nullopt;
  const Attribute* form = FindAttribute(root.attributes, "approximate");
  if (form == nullptr || form->strings == std::vector<std::string>{"none"}) return Fn::kGelu;
  if (form->strings == std::vector<std::string>{"tanh"}) return Fn::kGeluTanh;
  return std::nullopt;
}

// Nothing unless it is a constant that f32 holds.
std::optional<double> BoundOf(Matcher& m, const Instruction& clip, size_t input) {
  if (InputOf(&clip, input) == kNoSlot) {
    return input == 1 ? FloatAttribute(clip, "min", -INFINITY)
                      : FloatAttribute(clip, "max", INFINITY);
  }
  const std::optional<double> bound = m.Number(InputOf(&clip, input));
  return bound && static_cast<float>(*bound) == *bound ? bound : std::nullopt;
}

Fused WithActivation(Matcher& m, const Instruction& root) {
  const Instruction* product = OpenProduct(m, InputOf(&root, 0));
  const std::optional<Fn> function = FunctionOf(root);
  if (product == nullptr || !function) return std::nullopt;
  Instruction fused = *product;
  fused.attributes.push_back(MakeInt(kFusedActivation, static_cast<int64_t>(*function)));
  if (function != Fn::kClip) return fused;
  const std::optional<double> least = BoundOf(m, root, 1), most = BoundOf(m, root, 2);
  if (!least || !most) return std::nullopt;
  fused.attributes.push_back(MakeFloat(kFusedLeast, *least));
  fused.attributes.push_back(MakeFloat(kFusedMost, *most));
  return fused;
}

}  // namespace

Fused FuseEnding(Matcher& m, const Instruction& root) {
  if (root.type == "BatchNormalization") return WithBatchNorm(m, root);
  if (root.type != "Add" && root.type != "Mul") return WithActivation(m, root);
  Fused fused = WithOperand(m, root, InputOf(&root, 0), InputOf(&root, 1));
  return fused ? fused : WithOperand(m, root, InputOf(&root, 1), InputOf(&root, 0));
}

}  // namespace opserve::onnx
