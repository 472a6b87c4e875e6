// softmax(scale * Q Kt + mask) V
#include <cmath>

#include "import/onnx/fusions/fusions.h"
#include "import/onnx/ops/attention.h"

namespace opserve::onnx {
namespace {

// Models of 16-bit floats widen their scores for the softmax.
Slot BeforeCasts(const Matcher& m, Slot slot) {
  while (const Instruction* cast = m.Maker(slot, "Cast")) {
    const std::optional<DType> type = TypeOf(IntAttribute(*cast, "to", 0));
    if (!type || !IsFloat(*type) || type == DType::kF64) break;
    slot = InputOf(cast, 0);
  }
  return slot;
}

Fused WithScores(Matcher& m, Instruction fused, Slot scores, Slot mask) {
  const auto [scale, slots] = m.FactorsOf(BeforeCasts(m, scores));
  const Instruction* product =
      slots.size() == 1 ? m.SoleMaker(BeforeCasts(m, slots[0]), "MatMul") : nullptr;
  if (product == nullptr || !std::isnormal(static_cast<float>(scale)) || m.rank_of_numbers() > 1) {
    return std::nullopt;
  }
  for (const size_t i : {0, 1}) {
    // PyTorch scales both, by a number that it may compute from their shape.
    const Instruction* scaled = m.SoleMaker(InputOf(product, i), "Mul");
    fused.inputs[i] = scaled != nullptr ? InputOf(scaled, 0) : InputOf(product, i);
    fused.inputs[kAttendFactors + i] = InputOf(scaled, 1);
  }
  fused.inputs[3] = mask;
  fused.attributes.push_back(MakeFloat("scale", scale));
  return fused;
}

}  // namespace

Fused FuseAttention(Matcher& m, const Instruction& root) {
  if (root.type != "MatMul") return std::nullopt;
  Instruction fused{.type = "opserve.Attend",
                    .label = root.label,
                    .inputs = std::vector(kAttendFactors + 2, kNoSlot)};
  fused.inputs[2] = InputOf(&root, 1);
  Slot weights = BeforeCasts(m, InputOf(&root, 0));
  // Exporters clear the weights of a query that sees no key.
  if (const Instruction* choice = m.SoleMaker(weights, "Where")) {
    weights = InputOf(choice, 2);
    if (InputOf(m.Maker(InputOf(choice, 0), "IsNaN"), 0) == weights &&
        m.Number(InputOf(choice, 1)) == 0) {
      fused.attributes.push_back(MakeInt("clear_nans", 1));
    } else {
      fused.inputs[4] = InputOf(choice, 0);
      fused.inputs[5] = InputOf(choice, 1);
    }
  }
  const Instruction* softmax = m.Maker(BeforeCasts(m, weights), "Softmax");
  if (softmax == nullptr) return std::nullopt;
  fused.opset = softmax->opset;
  fused.attributes.push_back(
      MakeInt("axis", IntAttribute(*softmax, "axis", fused.opset < 13 ? 1 : -1)));

  const Slot scores = BeforeCasts(m, InputOf(softmax, 0));
  const Instruction* sum = m.SoleMaker(scores, "Add");
  if (sum == nullptr) return WithScores(m, fused, scores, kNoSlot);
  Fused first = WithScores(m, fused, InputOf(sum, 0), InputOf(sum, 1));
  return first ? first : WithScores(m, fused, InputOf(sum, 1), InputOf(sum, 0));
}

}  // namespace opserve::onnx
