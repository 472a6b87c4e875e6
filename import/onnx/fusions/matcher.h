// Questions about how a value is computed. Each takes kNoSlot, and then answers no.
#pragma once

#include <optional>
#include <vector>

#include "import/onnx/program.h"

namespace opserve::onnx {

Slot InputOf(const Instruction* instruction, size_t index);
int64_t IntAttribute(const Instruction& instruction, absl::string_view name, int64_t fallback);
float FloatAttribute(const Instruction& instruction, absl::string_view name, float fallback);
Attribute MakeInt(std::string name, int64_t value);
Attribute MakeFloat(std::string name, double value);
Attribute MakeInts(std::string name, std::vector<int64_t> values);
Attribute MakeString(std::string name, std::string value);

// A product of values and numbers.
struct Factors {
  double scale = 1;
  std::vector<Slot> slots = {};
};

class Matcher {
 public:
  Matcher(const Program& program, std::vector<int> reads)
      : program_(program), reads_(std::move(reads)), makers_(reads_.size()) {}

  // It has one output, and stays where it is.
  void Define(const Instruction& instruction) { makers_[instruction.outputs[0]] = &instruction; }

  // The instruction that makes `slot`, if it has that type.
  const Instruction* Maker(Slot slot, absl::string_view type) const;
  // The same, if only one instruction reads the slot.
  const Instruction* SoleMaker(Slot slot, absl::string_view type) const;
  const Tensor* Constant(Slot slot) const;
  // Those of a reduction. Empty unless it keeps them, and they are constant.
  std::vector<int64_t> KeptAxes(const Instruction* reduction) const;

  // The value of a float constant with one element.
  std::optional<double> Number(Slot slot);
  // Whether they differ only as the types of this match's numbers round.
  bool Near(double found, double wanted) const;
  bool Is(Slot slot, double wanted);
  // The other operand of a commutative instruction, if one is that number.
  Slot Besides(const Instruction* instruction, double wanted);

  // They go through multiplications, and divisions by numbers, that nothing else reads.
  Factors FactorsOf(const Instruction& root);
  Factors FactorsOf(Slot slot);

  // About the numbers of one match.
  void ForgetNumbers();
  int rank_of_numbers() const { return rank_; }

 private:
  bool Expand(const Instruction* product, Factors& factors, int depth);
  void AddFactor(Slot slot, Factors& factors, int depth);

  const Program& program_;
  const std::vector<int> reads_;
  std::vector<const Instruction*> makers_;
  int rank_ = 0;
  double tolerance_ = 0;
};

}  // namespace opserve::onnx
