// One node of a model, as the function that lowers it sees it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "import/onnx/refusal.h"
#include "import/onnx/value.h"
#include "opserve/tensor.h"

namespace opserve::onnx {

struct Attribute;
struct Instruction;

// Thrown for an input whose elements the host needs, and does not have. The graph is then cut
// before this node, and the node is lowered again once they have been computed.
struct NeedsContents {
  size_t input;
};

// A missing input or attribute that has no fallback, or an attribute of the wrong type, is refused.
class Node {
 public:
  Node(const Instruction& instruction, std::vector<std::optional<Value>> inputs)
      : instruction_(instruction), inputs_(std::move(inputs)) {}

  // The same node, with other inputs.
  Node With(std::vector<std::optional<Value>> inputs) const {
    return {instruction_, std::move(inputs)};
  }

  const std::string& type() const;
  int opset() const;

  size_t input_count() const { return inputs_.size(); }
  bool has_input(size_t index) const { return index < inputs_.size() && inputs_[index]; }
  const Value& input(size_t index) const;
  std::optional<Value> optional_input(size_t index) const;
  std::vector<Value> inputs() const;
  const std::vector<std::optional<Value>>& optional_inputs() const { return inputs_; }

  size_t output_count() const;
  bool has_output(size_t index) const;

  // The elements of a small input that decides a shape, like a list of axes. They become part of
  // the key of the plan, so an input that is only data should stay on the device.
  std::vector<int64_t> IntsOf(size_t input) const;
  std::vector<double> FloatsOf(size_t input) const;
  int64_t IntOf(size_t input) const;
  double FloatOf(size_t input) const;

  bool has(absl::string_view attribute) const;
  int64_t Int(absl::string_view name, std::optional<int64_t> fallback = {}) const;
  float Float(absl::string_view name, std::optional<float> fallback = {}) const;
  std::string String(absl::string_view name, std::optional<std::string> fallback = {}) const;
  // The place of a string among `choices`, of which the first is the default.
  size_t Choice(absl::string_view name, const std::vector<std::string>& choices) const;
  // These are empty if the attribute is missing.
  std::vector<int64_t> Ints(absl::string_view name) const;
  std::vector<float> Floats(absl::string_view name) const;
  std::vector<std::string> Strings(absl::string_view name) const;
  // An attribute that names an element type, like Cast's `to`.
  DType Type(absl::string_view name, std::optional<DType> fallback = {}) const;
  Tensor SmallTensor(absl::string_view name) const;

  // A list that was an attribute before opset `since`, and is an input from then on.
  std::optional<std::vector<int64_t>> IntsSince(int since, absl::string_view name,
                                                size_t input) const;

 private:
  std::vector<Scalar> ContentsOf(size_t input) const;
  void ExpectOneElement(size_t input) const;
  const Attribute* Find(absl::string_view name, int type, bool required) const;

  const Instruction& instruction_;
  const std::vector<std::optional<Value>> inputs_;
};

}  // namespace opserve::onnx
