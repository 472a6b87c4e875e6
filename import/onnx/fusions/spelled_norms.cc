// d / sqrt(mean(d^2) + epsilon), where d is x or x - mean(x).
#include "import/onnx/fusions/fusions.h"

namespace opserve::onnx {
namespace {

// What `slot` is the square of.
Slot SquaredIn(Matcher& m, Slot slot) {
  const Instruction* product = m.Maker(slot, "Mul");
  if (product != nullptr && InputOf(product, 0) == InputOf(product, 1)) return InputOf(product, 0);
  const Instruction* power = m.Maker(slot, "Pow");
  const Tensor* exponent = m.Constant(InputOf(power, 1));
  const bool whole =
      exponent != nullptr && exponent->spec.rank() == 0 && ToDouble(exponent->At(0)) == 2;
  return whole || m.Number(InputOf(power, 1)) == 2 ? InputOf(power, 0) : kNoSlot;
}

// What `slot` is the reciprocal of.
Slot InvertedIn(Matcher& m, Slot slot) {
  const Instruction* quotient = m.Maker(slot, "Div");
  if (m.Number(InputOf(quotient, 0)) == 1) return InputOf(quotient, 1);
  return InputOf(m.Maker(slot, "Reciprocal"), 0);
}

// Some exporters subtract the mean twice.
bool SameDifference(const Matcher& m, Slot a, Slot b) {
  const Instruction* first = m.Maker(a, "Sub");
  const Instruction* second = m.Maker(b, "Sub");
  return a == b || (first != nullptr && second != nullptr && first->inputs == second->inputs);
}

Fused NormOf(Matcher& m, const Instruction& root, Slot numerator, Slot denominator) {
  const Instruction* sum = m.Maker(InputOf(m.Maker(denominator, "Sqrt"), 0), "Add");
  const size_t side = m.Number(InputOf(sum, 1)) ? 0 : 1;
  const std::optional<double> epsilon = m.Number(InputOf(sum, 1 - side));
  const Instruction* variance = m.Maker(InputOf(sum, side), "ReduceMean");
  const std::vector<int64_t> axes = m.KeptAxes(variance);
  const Slot squared = SquaredIn(m, InputOf(variance, 0));
  // A number with more axes than x would change what `axes` count.
  if (!epsilon || static_cast<float>(*epsilon) != *epsilon || axes.empty() || squared == kNoSlot ||
      !SameDifference(m, numerator, squared) || m.rank_of_numbers() > 1) {
    return std::nullopt;
  }
  const Instruction* difference = m.Maker(numerator, "Sub");
  const Instruction* mean = m.Maker(InputOf(difference, 1), "ReduceMean");
  const bool centered = m.KeptAxes(mean) == axes && InputOf(mean, 0) == InputOf(difference, 0);
  return Instruction{.type = "opserve.Normalize",
                     .label = root.label,
                     .inputs = {centered ? InputOf(mean, 0) : numerator},
                     .attributes = {{.name = "axes", .type = Attribute::kInts, .ints = axes},
                                    MakeFloat("epsilon", *epsilon),
                                    MakeInt("centered", centered)}};
}

}  // namespace

Fused FuseNorm(Matcher& m, const Instruction& root) {
  const Slot a = InputOf(&root, 0), b = InputOf(&root, 1);
  if (root.type == "Div") return NormOf(m, root, a, b);
  if (root.type != "Mul") return std::nullopt;
  Fused fused = NormOf(m, root, a, InvertedIn(m, b));
  return fused ? fused : NormOf(m, root, b, InvertedIn(m, a));
}

}  // namespace opserve::onnx
