// Operators as values, and chains of them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "opserve/options.h"

namespace opserve {

enum class OperandRole {
  kData,     // Calls with different ones share a batch.
  kWeights,  // Calls share a batch only if they have the same.
  kBias,     // Like weights, but in the units of the other operands, so it takes no scale.
};

// A tensor that an operator reads. The first is always data.
struct OperandInfo {
  absl::string_view name;
  bool required = true;
  OperandRole role = OperandRole::kData;
  bool repeated = false;  // Only the last operand can be. It stands for all further tensors.
  // What the inference protocol advertises, since it has no way to say "any".
  DType usual_dtype = DType::kF32;
  size_t usual_rank = 4;
};

// What the tensor at `index` of a step's inputs is, or null if the operator takes fewer.
const OperandInfo* OperandAt(std::span<const OperandInfo> operands, size_t index);

// What errors and the inference protocol call it: "weights", or "x0", "x1" for a repeated `x`.
std::string OperandName(std::span<const OperandInfo> operands, size_t index);

struct OperatorInfo {
  absl::string_view name;     // "depthwise_conv"
  absl::string_view summary;  // One line for help texts.
  std::span<const OperandInfo> operands;
  Operation defaults;
  std::span<const absl::string_view> examples = {};  // Command lines, after the operator's name.
};

// Every operator, in the order of Operation's alternatives.
std::span<const OperatorInfo> Operators();

const OperatorInfo& InfoOf(const Operation& operation);

// NOT_FOUND, with the names there are, if no operator is called `name`.
absl::StatusOr<const OperatorInfo*> FindOperator(absl::string_view name);

// A call of a model that the server has loaded.
struct ModelCall {
  std::string model;
  std::string version = {};  // Empty: the newest.
  // The model's name for each of the step's inputs. A lone input needs none.
  std::vector<std::string> inputs = {};
  std::string output = {};  // Empty: its first.
};

// One operation on named tensors.
struct Step {
  Operation operation;
  // In the order of OperatorInfo::operands. An absent operand has an empty name, or at the end
  // none.
  std::vector<std::string> inputs;
  std::string output;
  std::optional<ModelCall> call = {};  // If set, it takes the place of `operation`.
};

// Steps that run in order. Each reads the call's inputs or the outputs of earlier steps.
struct Pipeline {
  std::vector<Step> steps;
  std::vector<std::string> outputs;  // Empty: that of the last step.
};

}  // namespace opserve
