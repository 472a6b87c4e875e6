#include "import/onnx/quantized/spelling_out.h"

#include <algorithm>

#include "absl/strings/strip.h"
#include "import/onnx/fusions/matcher.h"

namespace opserve::onnx {
namespace {

constexpr int kSpelledOpset = 21;
constexpr int64_t kFloatType = 1;

// Writes the instructions that take the place of one.
class Speller {
 public:
  Speller(Program& program, const Instruction& original) : program_(program), original_(original) {}

  // Nothing if it is not such an operator.
  std::vector<Instruction> Spell() && {
    absl::string_view type = original_.type;
    const bool microsoft = absl::ConsumePrefix(&type, "com.microsoft.");
    if (original_.opset < 1 || original_.opset > kNewestOpset || original_.outputs.size() != 1)
      return {};
    if (type == "QLinearConv") {
      Round(Own("Conv", {Real(0), Real(3, 0), RealBias(8, 1, 4)}), 6, 0);
    } else if (type == "QLinearMatMul") {
      Round(Own("MatMul", {Real(0, -2), Real(3, -1)}), 6, 0);
    } else if (microsoft) {
      SpellMicrosoft(type);
    }
    if (!written_.empty()) written_.back().outputs = original_.outputs;
    return std::move(written_);
  }

 private:
  void SpellMicrosoft(absl::string_view type) {
    const std::string plain(absl::StripPrefix(type, "QLinear"));
    if (type == "QuantizeLinear" || type == "DequantizeLinear") {
      Own(plain, original_.inputs);
    } else if (type == "QLinearAdd" || type == "QLinearMul") {
      Round(Own(plain, {Real(0), Real(3)}), 6, 0);
    } else if (type == "QLinearAveragePool" || type == "QLinearGlobalAveragePool" ||
               type == "QLinearSigmoid" || type == "QLinearLeakyRelu") {
      Round(Own(plain, {Real(0)}), 3, 0);
    } else if (type == "QLinearSoftmax") {
      const Slot y = Own(plain, {Real(0)});
      // The default in every opset, unlike that of Softmax.
      written_.back().attributes.push_back(MakeInt("axis", IntAttribute(original_, "axis", -1)));
      Round(y, 3, 0);
    } else if (type == "QLinearConcat") {
      std::vector<Slot> parts;
      for (size_t i = 2; i < original_.inputs.size(); i += 3) parts.push_back(Real(i));
      Round(Own(plain, parts), 0, 2);
    } else if (type == "QLinearWhere") {
      Round(Own(plain, {In(0), Real(1), Real(4)}), 7, 1);
    } else if (type == "QGemm") {
      const int axis = IntAttribute(original_, "transB", 0) != 0 ? 0 : 1;
      const Slot y = Own("Gemm", {Real(0), Real(3, axis), RealBias(6, 1, 4)});
      written_.back().attributes.push_back(
          MakeFloat("beta", FloatAttribute(original_, "alpha", 1)));
      if (In(7) != kNoSlot) Round(y, 7, 0);
    } else if (type == "MatMulIntegerToFloat") {
      Biased(Own("MatMul", {RealOf({In(0), In(2), In(4)}, -2), RealOf({In(1), In(3), In(5)}, -1)}),
             6);
    } else if (type == "DynamicQuantizeMatMul") {
      const Slot stored = Write("DynamicQuantizeLinear", {In(0)});
      written_.back().outputs = {stored, program_.NewSlot(), program_.NewSlot()};
      Biased(Own("MatMul", {RealOf(written_.back().outputs, 0), Real(1, -1)}), 4);
    }
  }

  Slot In(size_t input) const { return InputOf(&original_, input); }

  Slot Write(std::string type, std::vector<Slot> inputs, std::vector<Attribute> attributes = {}) {
    written_.push_back({std::move(type),
                        original_.label,
                        kSpelledOpset,
                        std::move(inputs),
                        {program_.NewSlot()},
                        std::move(attributes)});
    return written_.back().outputs[0];
  }

  // The operator that takes the attributes.
  Slot Own(std::string type, std::vector<Slot> inputs) {
    std::vector<Attribute> attributes = original_.attributes;
    std::erase_if(attributes, [](const Attribute& a) {
      return a.name == "opset" || (a.name == "channels_last" && a.ints == std::vector<int64_t>{0});
    });
    const Slot y = Write(std::move(type), std::move(inputs), std::move(attributes));
    written_.back().opset = static_cast<int>(IntAttribute(original_, "opset", kSpelledOpset));
    return y;
  }

  Slot RealOf(std::vector<Slot> inputs, int axis) {
    return Write("DequantizeLinear", std::move(inputs),
                 {MakeInt("axis", axis), MakeInt("output_dtype", kFloatType)});
  }

  // Its scale and its zero point follow it.
  Slot Real(size_t input, int axis = 0) {
    return RealOf({In(input), In(input + 1), In(input + 2)}, axis);
  }

  Slot RealBias(size_t input, size_t x_scale, size_t w_scale) {
    if (In(input) == kNoSlot) return kNoSlot;
    return RealOf({In(input), Write("Mul", {In(x_scale), In(w_scale)})}, -1);
  }

  void Biased(Slot y, size_t bias) {
    if (In(bias) != kNoSlot) Write("Add", {y, In(bias)});
  }

  void Round(Slot y, size_t scale, size_t like) {
    Write("QuantizeLinear", {y, In(scale), In(scale + 1), In(like)},
          {MakeInt("precision", kFloatType)});
  }

  Program& program_;
  const Instruction& original_;
  std::vector<Instruction> written_;
};

void SpellOutIn(Block& block, Program& program) {
  for (Instruction& instruction : std::exchange(block.instructions, {})) {
    for (Block& branch : instruction.branches) SpellOutIn(branch, program);
    std::vector<Instruction> written = Speller(program, instruction).Spell();
    if (written.empty()) written.push_back(std::move(instruction));
    std::ranges::move(written, std::back_inserter(block.instructions));
  }
}

}  // namespace

void SpellOutQuantized(Program& program) { SpellOutIn(program.main, program); }

}  // namespace opserve::onnx
