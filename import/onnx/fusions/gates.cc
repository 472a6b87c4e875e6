// The activations of the form x * gate(x).
#include <numbers>

#include "import/onnx/fusions/fusions.h"

namespace opserve::onnx {
namespace {

bool IsMultiple(Matcher& m, Slot slot, double scale, const std::vector<Slot>& of) {
  const Factors factors = m.FactorsOf(slot);
  return factors.slots == of && m.Near(factors.scale, scale);
}

// 1 + erf(x / sqrt(2))
bool IsErfGate(Matcher& m, Slot gate, Slot x) {
  const Instruction* erf = m.Maker(m.Besides(m.Maker(gate, "Add"), 1), "Erf");
  return IsMultiple(m, InputOf(erf, 0), 1 / std::numbers::sqrt2, {x});
}

// 0.044715 * x^3
bool IsCubicTerm(Matcher& m, Slot slot, Slot x) {
  const Factors term = m.FactorsOf(slot);
  if (!m.Near(term.scale, 0.044715)) return false;
  const Instruction* power = term.slots.size() == 1 ? m.Maker(term.slots[0], "Pow") : nullptr;
  return term.slots == std::vector{x, x, x} ||
         (InputOf(power, 0) == x && m.Is(InputOf(power, 1), 3));
}

// 1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))
bool IsTanhGate(Matcher& m, Slot gate, Slot x) {
  const Factors angle =
      m.FactorsOf(InputOf(m.Maker(m.Besides(m.Maker(gate, "Add"), 1), "Tanh"), 0));
  if (angle.slots.size() != 1 ||
      !m.Near(angle.scale, std::numbers::sqrt2 * std::numbers::inv_sqrtpi)) {
    return false;
  }
  const Instruction* sum = m.Maker(angle.slots[0], "Add");
  return (InputOf(sum, 0) == x && IsCubicTerm(m, InputOf(sum, 1), x)) ||
         (InputOf(sum, 1) == x && IsCubicTerm(m, InputOf(sum, 0), x));
}

// clip(x + 3, 0, 6)
bool IsClipGate(Matcher& m, Slot gate, Slot x) {
  const Instruction* clip = m.Maker(gate, "Clip");
  if (clip == nullptr || m.Besides(m.Maker(InputOf(clip, 0), "Add"), 3) != x) return false;
  return m.Number(InputOf(clip, 1)).value_or(FloatAttribute(*clip, "min", -1)) == 0 &&
         m.Number(InputOf(clip, 2)).value_or(FloatAttribute(*clip, "max", -1)) == 6;
}

bool IsHardSigmoidGate(const Matcher& m, Slot gate, Slot x) {
  const Instruction* sigmoid = m.Maker(gate, "HardSigmoid");
  return InputOf(sigmoid, 0) == x && FloatAttribute(*sigmoid, "beta", 0.5) == 0.5 &&
         std::abs(FloatAttribute(*sigmoid, "alpha", 0) * 6 - 1) < 1e-5;
}

Fused Gated(Matcher& m, const Instruction& root, double scale, Slot x, Slot gate) {
  if (x == kNoSlot) return std::nullopt;
  Instruction fused{"Gelu", root.label, kNewestOpset, {x}};
  if (m.Near(scale, 0.5) && IsErfGate(m, gate, x)) return fused;
  if (m.Near(scale, 0.5) && IsTanhGate(m, gate, x)) {
    fused.attributes = {{.name = "approximate", .type = Attribute::kString, .strings = {"tanh"}}};
    return fused;
  }
  fused.type = "Swish";
  if (scale == 1 && InputOf(m.Maker(gate, "Sigmoid"), 0) == x) return fused;
  fused.type = "HardSwish";
  if (scale == 1 && IsHardSigmoidGate(m, gate, x)) return fused;
  if (m.Near(scale, 1.0 / 6) && IsClipGate(m, gate, x)) return fused;
  return std::nullopt;
}

}  // namespace

Fused FuseActivation(Matcher& m, const Instruction& root) {
  const auto [scale, slots] = m.FactorsOf(root);
  if (slots.size() != 2) return std::nullopt;
  Fused fused = Gated(m, root, scale, slots[0], slots[1]);
  return fused ? fused : Gated(m, root, scale, slots[1], slots[0]);
}

}  // namespace opserve::onnx
