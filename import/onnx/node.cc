#include "import/onnx/node.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "core/printable.h"
#include "import/onnx/program.h"
#include "import/onnx/storage.h"

namespace opserve::onnx {

const std::string& Node::type() const { return instruction_.type; }

int Node::opset() const { return instruction_.opset; }

const Value& Node::input(size_t index) const {
  if (index < inputs_.size()) {
    if (const std::optional<Value>& value = inputs_[index]) return *value;
  }
  Refuse("its input ", index + 1, " is missing");
}

std::optional<Value> Node::optional_input(size_t index) const {
  return has_input(index) ? inputs_[index] : std::nullopt;
}

std::vector<Value> Node::inputs() const {
  std::vector<Value> all{input(0)};
  for (size_t i = 1; i < inputs_.size(); ++i) all.push_back(input(i));
  return all;
}

size_t Node::output_count() const { return instruction_.outputs.size(); }

bool Node::has_output(size_t index) const {
  return index < output_count() && instruction_.outputs[index] != kNoSlot;
}

std::vector<Scalar> Node::ContentsOf(size_t index) const {
  const Value& x = input(index);
  if (x.known()) return x.Contents();
  if (x.elements() <= MostKnown(x.dtype)) throw NeedsContents{index};
  Refuse("its input ", index + 1, " is ", ToString(x.spec()), ", too long to describe a shape");
}

std::vector<int64_t> Node::IntsOf(size_t index) const {
  if (IsFloat(input(index).dtype)) {
    Refuse("its input ", index + 1, " is ", ToString(input(index).spec()),
           "; it must hold integers");
  }
  std::vector<int64_t> values;
  for (const Scalar& value : ContentsOf(index)) {
    values.push_back(std::visit([](auto n) { return static_cast<int64_t>(n); }, value));
  }
  return values;
}

std::vector<double> Node::FloatsOf(size_t index) const {
  std::vector<double> values;
  for (const Scalar& value : ContentsOf(index)) values.push_back(ToDouble(value));
  return values;
}

void Node::ExpectOneElement(size_t index) const {
  if (input(index).elements() == 1) return;
  Refuse("its input ", index + 1, " is ", ToString(input(index).spec()), "; it must be one number");
}

int64_t Node::IntOf(size_t index) const {
  ExpectOneElement(index);
  return IntsOf(index)[0];
}

double Node::FloatOf(size_t index) const {
  ExpectOneElement(index);
  return FloatsOf(index)[0];
}

const Attribute* Node::Find(absl::string_view name, int type, bool required) const {
  const Attribute* attribute = FindAttribute(instruction_.attributes, name);
  if (attribute == nullptr && required) Refuse("the attribute ", name, " is missing");
  if (attribute != nullptr && attribute->type != type) {
    Refuse("the attribute ", name, " has the wrong type");
  }
  return attribute;
}

bool Node::has(absl::string_view attribute) const {
  return FindAttribute(instruction_.attributes, attribute) != nullptr;
}

int64_t Node::Int(absl::string_view name, std::optional<int64_t> fallback) const {
  const Attribute* attribute = Find(name, Attribute::kInt, !fallback);
  return attribute != nullptr ? attribute->ints[0] : fallback.value_or(0);
}

float Node::Float(absl::string_view name, std::optional<float> fallback) const {
  const Attribute* attribute = Find(name, Attribute::kFloat, !fallback);
  return attribute != nullptr ? attribute->floats[0] : fallback.value_or(0);
}

std::string Node::String(absl::string_view name, std::optional<std::string> fallback) const {
  const Attribute* attribute = Find(name, Attribute::kString, !fallback);
  return attribute != nullptr ? attribute->strings[0] : std::move(fallback).value_or("");
}

size_t Node::Choice(absl::string_view name, const std::vector<std::string>& choices) const {
  const std::string given = String(name, choices[0]);
  const auto found = std::ranges::find(choices, given);
  if (found != choices.end()) return found - choices.begin();
  Refuse(name, " is \"", Printable(given), "\"; it must be one of ", absl::StrJoin(choices, ", "));
}

std::vector<int64_t> Node::Ints(absl::string_view name) const {
  const Attribute* attribute = Find(name, Attribute::kInts, false);
  return attribute != nullptr ? attribute->ints : std::vector<int64_t>();
}

std::vector<float> Node::Floats(absl::string_view name) const {
  const Attribute* attribute = Find(name, Attribute::kFloats, false);
  return attribute != nullptr ? attribute->floats : std::vector<float>();
}

std::vector<std::string> Node::Strings(absl::string_view name) const {
  const Attribute* attribute = Find(name, Attribute::kStrings, false);
  return attribute != nullptr ? attribute->strings : std::vector<std::string>();
}

DType Node::Type(absl::string_view name, std::optional<DType> fallback) const {
  if (fallback && !has(name)) return *fallback;
  if (const std::optional<DType> type = TypeOf(Int(name))) return *type;
  Unsupported("unsupported: the type ", TypeName(Int(name)));
}

Tensor Node::SmallTensor(absl::string_view name) const {
  const StoredTensor* stored = Find(name, Attribute::kTensor, true)->tensor.get();
  if (stored == nullptr) Refuse("the attribute ", name, " holds no tensor");
  return stored->Load();
}

std::optional<std::vector<int64_t>> Node::IntsSince(int since, absl::string_view name,
                                                    size_t input) const {
  if (opset() >= since && has_input(input)) return IntsOf(input);
  if (has(name)) return Ints(name);
  return std::nullopt;
}

}  // namespace opserve::onnx
