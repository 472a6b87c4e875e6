// Operators as values, and chains of them.
#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "opserve/options.h"

namespace opserve {

// One operator with its attributes.
using Operation =
    std::variant<PadOptions, ReduceMeanOptions, ReduceSumOptions, ReduceSumSquareOptions,
                 DepthwiseConvOptions, ConvertOptions, PointwiseConvOptions, SeparableConvOptions,
                 TransposeOptions, ReshapeOptions, ResizeOptions>;

// A tensor that an operator reads. The first is always `x`; the others are weights.
struct OperandInfo {
  absl::string_view name;
  bool required = true;
};

struct OperatorInfo {
  absl::string_view name;     // "depthwise_conv"
  absl::string_view summary;  // One line for help texts.
  std::span<const OperandInfo> operands;
  Operation defaults;
};

// Every operator, in the order of Operation's alternatives.
std::span<const OperatorInfo> Operators();

const OperatorInfo& InfoOf(const Operation& operation);

// NOT_FOUND, with the names there are, if no operator is called `name`.
absl::StatusOr<const OperatorInfo*> FindOperator(absl::string_view name);

// One operation on named tensors.
struct Step {
  Operation operation;
  // In the order of OperatorInfo::operands. An absent operand has an empty name, or at the end
  // none.
  std::vector<std::string> inputs;
  std::string output;
};

// Steps that run in order. Each reads the call's inputs or the outputs of earlier steps.
struct Pipeline {
  std::vector<Step> steps;
  std::vector<std::string> outputs;  // Empty: that of the last step.
};

}  // namespace opserve
