// Keeps the tensors of a quantized model as bytes.
//
// Such a model says DequantizeLinear, a float operator, QuantizeLinear. The walk lowers each as it
// is written, and this class notes what the results stand for. When it comes to an instruction that
// can take the bytes themselves, it lowers that one, and the float nodes before it fall out of use.
#pragma once

#include <map>

#include "import/onnx/operator_table.h"
#include "import/onnx/program.h"
#include "import/onnx/quantized/integer_product.h"

namespace opserve::onnx {

class IntegerFolding {
 public:
  explicit IntegerFolding(const Program& program);

  bool Concerns(const Instruction& instruction) const;
  // Nothing if it is to be lowered as it is written.
  std::optional<Values> Lower(Lowering& g, const Instruction& instruction, const Node& node);
  // Only constants outlive a stage.
  void EndStage();

 private:
  struct RoundedProduct {
    IntegerProduct product;
    Grid grid;
  };

  void NoteDequantize(Lowering& g, const Instruction& instruction, const Node& node);
  std::optional<Value> LowerQuantize(Lowering& g, const Instruction& instruction, const Node& node);
  std::optional<Value> LowerProduct(Lowering& g, const Instruction& instruction, const Node& node);
  std::optional<Value> LowerEnding(Lowering& g, const Instruction& instruction, const Node& node);
  std::optional<Values> LowerOnStored(Lowering& g, const Instruction& instruction,
                                      const Node& node);
  // Notes the product if only one instruction reads that result.
  void Keep(const Instruction& instruction, IntegerProduct product);

  std::vector<int> reads_;
  // By the slot that holds their real numbers.
  std::map<Slot, Quantized> quantized_;
  std::map<Slot, IntegerProduct> products_;
  // By the slot of their bytes, and by that of the real numbers of those.
  std::map<Slot, RoundedProduct> rounded_;
};

}  // namespace opserve::onnx
