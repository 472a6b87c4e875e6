// Runs an f32 model with its weights and large intermediates stored as f16. Sums stay f32.
//
// Products and convolutions take and give f16. Operators that only move, pool or normalize such a
// result keep it so. All others compute in f32, so what is not downstream of a product, like the
// arithmetic on a mask or a shape, is exact.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "import/onnx/lowering.h"
#include "import/onnx/program.h"

namespace opserve::onnx {

class HalfStorage {
 public:
  explicit HalfStorage(const Program& program);

  // Gives the inputs the types that the instruction is to run in. Tells whether its f32 results may
  // be stored as f16.
  bool FitInputs(Lowering& g, const Instruction& instruction,
                 std::vector<std::optional<Value>>& inputs) const;
  // Notes the results of such an instruction.
  void KeepResults(Lowering& g, const Instruction& instruction, std::vector<Value>& results);

  // The value of `slot` in the type that the model gives it.
  Value Restored(Lowering& g, Slot slot, const Value& value) const;
  void Forget(Slot slot) { halved_.erase(slot); }

 private:
  std::vector<int> reads_;
  // They are f32 in the model. Here each is f16, or still f32 for a reader that may fuse with it.
  std::set<Slot> halved_;
};

}  // namespace opserve::onnx
