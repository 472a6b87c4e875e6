#include "import/onnx/fusions/matcher.h"

#include <algorithm>
#include <cmath>

namespace opserve::onnx {
namespace {

// Exporters write some constants with only six digits.
double ToleranceOf(DType type) {
  if (type == DType::kF64) return 1e-14;
  return type == DType::kF32 ? 1e-5 : type == DType::kF16 ? 0x1p-10 : 0x1p-7;
}

}  // namespace

Slot InputOf(const Instruction* instruction, size_t index) {
  if (instruction == nullptr || index >= instruction->inputs.size()) return kNoSlot;
  return instruction->inputs[index];
}

int64_t IntAttribute(const Instruction& instruction, absl::string_view name, int64_t fallback) {
  const Attribute* attribute = FindAttribute(instruction.attributes, name);
  return attribute == nullptr || attribute->ints.empty() ? fallback : attribute->ints[0];
}

float FloatAttribute(const Instruction& instruction, absl::string_view name, float fallback) {
  const Attribute* attribute = FindAttribute(instruction.attributes, name);
  return attribute == nullptr || attribute->floats.empty() ? fallback : attribute->floats[0];
}

Attribute MakeInt(std::string name, int64_t value) {
  return {.name = std::move(name), .type = Attribute::kInt, .ints = {value}};
}

Attribute MakeFloat(std::string name, double value) {
  return {
      .name = std::move(name), .type = Attribute::kFloat, .floats = {static_cast<float>(value)}};
}

Attribute MakeInts(std::string name, std::vector<int64_t> values) {
  return {.name = std::move(name), .type = Attribute::kInts, .ints = std::move(values)};
}

Attribute MakeString(std::string name, std::string value) {
  return {.name = std::move(name), .type = Attribute::kString, .strings = {std::move(value)}};
}

const Instruction* Matcher::Maker(Slot slot, absl::string_view type) const {
  if (slot == kNoSlot || makers_[slot] == nullptr) return nullptr;
  return makers_[slot]->type == type ? makers_[slot] : nullptr;
}

const Instruction* Matcher::SoleMaker(Slot slot, absl::string_view type) const {
  return slot != kNoSlot && reads_[slot] == 1 ? Maker(slot, type) : nullptr;
}

const Tensor* Matcher::Constant(Slot slot) const {
  const StoredTensor* stored = slot == kNoSlot ? nullptr : program_.constants[slot].get();
  return stored == nullptr || stored->file != nullptr ? nullptr : &stored->tensor;
}

std::vector<int64_t> Matcher::KeptAxes(const Instruction* reduction) const {
  if (reduction == nullptr || IntAttribute(*reduction, "keepdims", 1) != 1) return {};
  if (const Attribute* axes = FindAttribute(reduction->attributes, "axes")) return axes->ints;
  const Tensor* axes = Constant(InputOf(reduction, 1));
  if (axes == nullptr || axes->spec.dtype != DType::kS64) return {};
  std::vector<int64_t> list(axes->spec.elements());
  for (int64_t i = 0; i < std::ssize(list); ++i) list[i] = std::get<int64_t>(axes->At(i));
  return list;
}

std::optional<double> Matcher::Number(Slot slot) {
  const Tensor* constant = Constant(slot);
  if (constant == nullptr || constant->spec.elements() != 1 || !IsFloat(constant->spec.dtype)) {
    return std::nullopt;
  }
  rank_ = std::max(rank_, constant->spec.rank());
  tolerance_ = std::max(tolerance_, ToleranceOf(constant->spec.dtype));
  return ToDouble(constant->At(0));
}

bool Matcher::Near(double found, double wanted) const {
  return std::abs(found - wanted) <= tolerance_ * std::abs(wanted);
}

bool Matcher::Is(Slot slot, double wanted) {
  const std::optional<double> number = Number(slot);
  return number && Near(*number, wanted);
}

Slot Matcher::Besides(const Instruction* instruction, double wanted) {
  if (Is(InputOf(instruction, 1), wanted)) return InputOf(instruction, 0);
  return Is(InputOf(instruction, 0), wanted) ? InputOf(instruction, 1) : kNoSlot;
}

Factors Matcher::FactorsOf(const Instruction& root) {
  Factors factors;
  Expand(&root, factors, 0);
  return factors;
}

Factors Matcher::FactorsOf(Slot slot) {
  Factors factors;
  AddFactor(slot, factors, 0);
  return factors;
}

void Matcher::ForgetNumbers() {
  rank_ = 0;
  tolerance_ = 0;
}

bool Matcher::Expand(const Instruction* product, Factors& factors, int depth) {
  constexpr int kDeepest = 3;
  if (product == nullptr || depth > kDeepest) return false;
  if (product->type == "Mul") {
    AddFactor(InputOf(product, 1), factors, depth + 1);
  } else if (const auto divisor = Number(product->type == "Div" ? InputOf(product, 1) : kNoSlot)) {
    factors.scale /= *divisor;
  } else {
    return false;
  }
  AddFactor(InputOf(product, 0), factors, depth + 1);
  return true;
}

void Matcher::AddFactor(Slot slot, Factors& factors, int depth) {
  if (const std::optional<double> number = Number(slot)) {
    factors.scale *= *number;
  } else if (!Expand(SoleMaker(slot, "Mul"), factors, depth) &&
             !Expand(SoleMaker(slot, "Div"), factors, depth)) {
    factors.slots.push_back(slot);
  }
}

}  // namespace opserve::onnx
