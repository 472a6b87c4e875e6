// The square of 256 is past the largest f16, but the root of a sum of squares rarely is. So squares
// of 16-bit floats stay in f32 on their way to such a root, however a norm is spelled out.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "import/onnx/lowering.h"
#include "import/onnx/program.h"

namespace opserve::onnx {

// Any other reader of such a value gets it rounded to its own type.
class WideSquares {
 public:
  // If the instruction is on that way, makes its float inputs f32, and gives their former type.
  std::optional<DType> Widen(Lowering& g, const Instruction& instruction,
                             std::vector<std::optional<Value>>& inputs) const;
  // Notes the result of an instruction that was widened.
  void Keep(const Instruction& instruction, const Value& result);

 private:
  bool Continues(const Instruction& instruction,
                 const std::vector<std::optional<Value>>& inputs) const;

  std::map<Slot, Value> wide_;
};

}  // namespace opserve::onnx
