// softmax(scale * Q Kt + mask) V
#include <cmath>

#include "import/onnx/fusions/fusions.h"

namespace opserve::onnx {
namespace {

// What `slot` is a copy of, with zeros for its NaNs. PyTorch so clears a row that is wholly masked.
Slot BeforeClearing(Matcher& m, Slot slot) {
  const Instruction* choice = m.SoleMaker(slot, "Where");
  const Slot tested = InputOf(m.SoleMaker(InputOf(choice, 0), "IsNaN"), 0);
  return tested == InputOf(choice, 2) && m.Number(InputOf(choice, 1)) == 0 ? tested : kNoSlot;
}

Fused WithScores(Matcher& m, Instruction fused, Slot scores, Slot mask) {
  const auto [scale, slots] = m.FactorsOf(scores);
  const Instruction* product = slots.size() == 1 ? m.SoleMaker(slots[0], "MatMul") : nullptr;
  if (product == nullptr || !std::isnormal(static_cast<float>(scale)) || m.rank_of_numbers() > 1) {
    return std::nullopt;
  }
  fused.inputs = {InputOf(product, 0), InputOf(product, 1), fused.inputs[0], mask};
  fused.attributes.push_back(MakeFloat("scale", scale));
  return fused;
}

}  // namespace

Fused FuseAttention(Matcher& m, const Instruction& root) {
  if (root.type != "MatMul") return std::nullopt;
  const Slot uncleared = BeforeClearing(m, InputOf(&root, 0));
  const Instruction* softmax = uncleared != kNoSlot ? m.Maker(uncleared, "Softmax")
                                                    : m.SoleMaker(InputOf(&root, 0), "Softmax");
  if (softmax == nullptr) return std::nullopt;
  const Instruction fused{
      .type = "opserve.Attend",
      .label = softmax->label,
      .opset = softmax->opset,
      .inputs = {InputOf(&root, 1)},
      .attributes = {MakeInt("axis", IntAttribute(*softmax, "axis", softmax->opset < 13 ? 1 : -1)),
                     MakeInt("clear_nans", uncleared != kNoSlot)}};
  const Instruction* sum = m.SoleMaker(InputOf(softmax, 0), "Add");
  if (sum == nullptr) return WithScores(m, fused, InputOf(softmax, 0), kNoSlot);
  Fused first = WithScores(m, fused, InputOf(sum, 0), InputOf(sum, 1));
  return first ? first : WithScores(m, fused, InputOf(sum, 1), InputOf(sum, 0));
}

}  // namespace opserve::onnx
