#include "import/onnx/half_storage.h"

#include <algorithm>
#include <cfloat>

#include "import/onnx/operator_table.h"
#include "import/onnx/ops/attention.h"
#include "import/onnx/ops/products.h"

namespace opserve::onnx {
namespace {

using Names = std::set<absl::string_view>;

bool IsProduct(const Instruction& instruction) {
  static const Names kNames{"Attention", "Conv",   "ConvTranspose",
                            "Gemm",      "MatMul", "opserve.Attend"};
  return kNames.contains(instruction.type);
}

bool IsSum(const Instruction& instruction) {
  return instruction.type == "Add" || instruction.type == "Sub" || instruction.type == "Sum";
}

size_t ProductOperands(const Instruction& instruction) {
  return instruction.type == "opserve.Attend" ? kAttendFactors : instruction.inputs.size();
}

// How many of its first inputs it takes as f16, if its first is so.
size_t CarriedInputs(const Instruction& instruction) {
  static const Names kFirst{
      "AveragePool", "DepthToSpace",      "Dropout",       "Expand",     "Flatten",
      "Gather",      "GlobalAveragePool", "GlobalMaxPool", "Identity",   "MaxPool",
      "ReduceMean",  "Reshape",           "Resize",        "Shape",      "Size",
      "Slice",       "SpaceToDepth",      "Split",         "Squeeze",    "Tile",
      "Transpose",   "Unsqueeze",         "Upsample",      kMoveOperator};
  static const Names kAll{"Concat", "LayerNormalization", "Pad", "opserve.Normalize"};
  return kAll.contains(instruction.type) ? instruction.inputs.size()
                                         : kFirst.count(instruction.type);
}

// Whether its result can be of about the size of its operands. An exponential is not.
bool KeepsRange(const Instruction& instruction) {
  static const Names kNames{"Add",         "BatchNormalization",
                            "Clip",        "Div",
                            "Elu",         "Gelu",
                            "HardSigmoid", "HardSwish",
                            "LeakyRelu",   "Mish",
                            "Mul",         "Neg",
                            "PRelu",       "Relu",
                            "Sigmoid",     "Sub",
                            "Sum",         "Swish",
                            "Tanh"};
  return kNames.contains(instruction.type);
}

// Masks hold the lowest f32 so as to stay finite, or else a row of them would give NaN.
Value WithinHalfRange(Lowering& g, const Value& x) {
  constexpr double kLowestHalf = -65504;
  // This is 0 unless x is -inf. A GPU is faster at such a chain than at a choice.
  const Value infinite = g.Map(Fn::kMin, {g.Map(Fn::kAdd, {x, double{FLT_MAX}}), 0.0});
  return g.Map(Fn::kMax, {x, g.Map(Fn::kAdd, {infinite, kLowestHalf})});
}

}  // namespace

HalfStorage::HalfStorage(const Program& program) : reads_(program.constants.size()) {
  CountReads(program.main, 0, reads_);
}

bool HalfStorage::FitInputs(Lowering& g, const Instruction& instruction,
                            std::vector<std::optional<Value>>& inputs) const {
  const auto halved = [&](Slot slot) { return halved_.contains(slot); };
  const auto varies = [](const std::optional<Value>& x) { return x && !x->constant(); };
  const bool any_halved = std::ranges::any_of(instruction.inputs, halved);
  if (inputs.empty() || !inputs[0]) return false;
  bool single = inputs[0]->dtype == DType::kF32 || halved(instruction.inputs[0]);
  bool adds_wide = false;  // Such as a mask, which holds the lowest f32.
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i] || halved(instruction.inputs[i])) continue;
    single &= inputs[i]->dtype != DType::kF16 && inputs[i]->dtype != DType::kBF16;
    adds_wide |= IsSum(instruction) && (varies(inputs[i]) || inputs[i]->elements() > 1);
  }
  const bool squares = instruction.type == "Mul" && std::ranges::all_of(inputs, varies);
  const bool product = IsProduct(instruction) && single && std::ranges::any_of(inputs, varies);
  const bool carries = instruction.type == "Concat"
                           ? std::ranges::all_of(instruction.inputs, halved)
                           : halved(instruction.inputs[0]);
  const size_t narrow = product   ? ProductOperands(instruction)
                        : carries ? CarriedInputs(instruction)
                                  : 0;
  // A batch norm is folded into the weights and the bias before they are rounded.
  const bool folds = instruction.type == "Conv" && inputs.size() > kFusedBatchNorm;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]) continue;
    Value& x = *inputs[i];
    if (i >= narrow || (folds && i != 0 && i != kFusedResidual)) {
      x = Restored(g, instruction.inputs[i], x);
    } else if (x.dtype == DType::kF32) {
      const bool may_mask = product && i >= kFusedBias && !halved(instruction.inputs[i]);
      x = g.Cast(may_mask ? WithinHalfRange(g, x) : x, DType::kF16);
    }
  }
  return narrow > 0 || (any_halved && KeepsRange(instruction) && !adds_wide && !squares);
}

void HalfStorage::KeepResults(Lowering& g, const Instruction& instruction,
                              std::vector<Value>& results) {
  for (size_t i = 0; i < std::min(results.size(), instruction.outputs.size()); ++i) {
    const Slot slot = instruction.outputs[i];
    const bool wide = results[i].dtype == DType::kF32 && KeepsRange(instruction);
    if (slot == kNoSlot || (!wide && results[i].dtype != DType::kF16)) continue;
    halved_.insert(slot);
    if (reads_[slot] > 1) results[i] = g.Cast(results[i], DType::kF16);
  }
}

Value HalfStorage::Restored(Lowering& g, Slot slot, const Value& value) const {
  return halved_.contains(slot) ? g.CastForOneReader(value, DType::kF32) : value;
}

}  // namespace opserve::onnx
