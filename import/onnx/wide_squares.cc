#include "import/onnx/wide_squares.h"

#include <algorithm>
#include <set>

namespace opserve::onnx {
namespace {

bool MakesSquares(const Instruction& instruction, const std::vector<std::optional<Value>>& inputs) {
  if (instruction.type == "ReduceSumSquare") return true;
  if (inputs.size() != 2 || !inputs[1]) return false;
  if (instruction.type == "Mul") return instruction.inputs[0] == instruction.inputs[1];
  return instruction.type == "Pow" && inputs[1]->known() && inputs[1]->elements() == 1 &&
         ToDouble(inputs[1]->Contents()[0]) == 2;
}

}  // namespace

bool WideSquares::Continues(const Instruction& instruction,
                            const std::vector<std::optional<Value>>& inputs) const {
  static const std::set<std::string> kOnTheWay{
      "ReduceMean", "ReduceSum", "GlobalAveragePool", "Add", "Sub", "Mul", "Div", "Max", "Clip",
      "Sqrt",       "Pow"};
  if (!kOnTheWay.contains(instruction.type)) return false;
  bool any_wide = false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool wide = wide_.contains(instruction.inputs[i]);
    if (!wide && inputs[i] && !inputs[i]->constant()) return false;
    any_wide |= wide;
  }
  return any_wide;
}

std::optional<DType> WideSquares::Widen(Lowering& g, const Instruction& instruction,
                                        std::vector<std::optional<Value>>& inputs) const {
  if (inputs.empty() || !inputs[0]) return std::nullopt;
  const DType type = inputs[0]->dtype;
  if (type != DType::kF16 && type != DType::kBF16) return std::nullopt;
  if (!MakesSquares(instruction, inputs) && !Continues(instruction, inputs)) return std::nullopt;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i] || inputs[i]->dtype != type) continue;
    const auto wide = wide_.find(instruction.inputs[i]);
    inputs[i] = wide != wide_.end() ? wide->second : g.Cast(*inputs[i], DType::kF32);
  }
  return type;
}

void WideSquares::Keep(const Instruction& instruction, const Value& result) {
  if (instruction.type == "Sqrt" || instruction.outputs[0] == kNoSlot) return;
  wide_.emplace(instruction.outputs[0], result);
}

}  // namespace opserve::onnx
