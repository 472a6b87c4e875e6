// exp(d) / sum(exp(d)) and d - log(sum(exp(d))), where d is x - max(x).
#include "import/onnx/fusions/fusions.h"

namespace opserve::onnx {

Fused FuseSoftmax(Matcher& m, const Instruction& root) {
  const bool log = root.type == "Sub";
  if (!log && root.type != "Div") return std::nullopt;
  const Slot total = log ? InputOf(m.Maker(InputOf(&root, 1), "Log"), 0) : InputOf(&root, 1);
  const Instruction* sum = m.Maker(total, "ReduceSum");
  const Slot shifted = InputOf(m.Maker(InputOf(sum, 0), "Exp"), 0);
  const Instruction* difference = m.Maker(shifted, "Sub");
  const Instruction* most = m.Maker(InputOf(difference, 1), "ReduceMax");
  const std::vector<int64_t> axes = m.KeptAxes(most);
  if (axes.size() != 1 || m.KeptAxes(sum) != axes || InputOf(most, 0) != InputOf(difference, 0) ||
      InputOf(&root, 0) != (log ? shifted : InputOf(sum, 0))) {
    return std::nullopt;
  }
  return Instruction{.type = log ? "LogSoftmax" : "Softmax",
                     .label = root.label,
                     .opset = kNewestOpset,
                     .inputs = {InputOf(most, 0)},
                     .attributes = {MakeInt("axis", axes[0])}};
}

}  // namespace opserve::onnx
