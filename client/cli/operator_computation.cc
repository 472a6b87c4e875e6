// A subcommand for each operator, made from its operands and attributes.
#include <algorithm>
#include <iterator>

#include "absl/strings/str_cat.h"
#include "client/cli/computation.h"
#include "client/cli/operand.h"
#include "core/status_macros.h"
#include "opserve/attributes.h"

namespace opserve::cli {
namespace {

// Data is given by position, and weights by flags.
Parameter ParameterOf(const OperandInfo& operand) {
  const std::string name(operand.name);
  Parameter parameter = operand.role == OperandRole::kData
                            ? Positional(name, operand.repeated ? ".npy files or pictures"
                                                                : "A .npy file or a picture")
                            : Parameter{.name = name, .help = "A .npy file", .syntax = "FILE"};
  parameter.required = operand.required;
  parameter.repeated = operand.repeated;
  return parameter;
}

std::vector<Parameter> ParametersOf(const OperatorInfo& info) {
  std::vector<Parameter> parameters;
  std::ranges::transform(info.operands, std::back_inserter(parameters), ParameterOf);
  for (const AttributeInfo& attribute : AttributesOf(info.defaults)) {
    Parameter& flag = parameters.emplace_back(
        attribute.syntax == "bool" ? Switch(attribute.name, attribute.help)
                                   : Parameter{attribute.name, attribute.help, attribute.syntax,
                                               attribute.value.value_or("")});
    if (flag.name == "layout") flag.help += "; for a picture, nhwc by default";
  }
  for (const OperandInfo& operand : info.operands) {
    if (operand.role == OperandRole::kBias) continue;
    std::ranges::copy(QuantizationFlags(std::string(operand.name)), std::back_inserter(parameters));
  }
  return parameters;
}

absl::StatusOr<Computation> Prepare(const OperatorInfo& info, const Arguments& arguments) {
  Operation operation = info.defaults;
  std::vector<Input> operands;
  bool picture = false;
  for (const OperandInfo& operand : info.operands) {
    const std::string name(operand.name);
    if (!arguments.Has(name)) operands.emplace_back();
    for (const std::string& source : arguments.All(name)) {
      ASSIGN_OR_RETURN(TensorFile file, ReadQuantizedOperand(source, arguments, name));
      if (operands.empty()) picture = file.is_picture;
      operands.emplace_back(std::move(file.tensor));
    }
  }
  for (const AttributeInfo& attribute : AttributesOf(info.defaults)) {
    if (arguments.Has(attribute.name)) {
      RETURN_IF_ERROR(SetAttribute(operation, attribute.name, arguments.Text(attribute.name)));
    } else if (attribute.name == "layout" && picture) {
      RETURN_IF_ERROR(SetAttribute(operation, "layout", Name(Layout::kNhwc)));
    }
  }
  Computation computation{Request::Of(std::move(operation), std::move(operands))};
  computation.request.pipeline.outputs = {"y"};
  return computation;
}

}  // namespace

ComputationKind OperatorComputation(const OperatorInfo& info) {
  Command command{.name = std::string(info.name),
                  .summary = std::string(info.summary),
                  .parameters = ParametersOf(info)};
  for (const absl::string_view example : info.examples) {
    command.examples.push_back(absl::StrCat(Dashed(info.name), " ", example));
  }
  return {std::move(command),
          {{.name = "output",
            .help = "Write the result as .npy or .png, instead of printing a summary",
            .syntax = "FILE",
            .letter = 'o'}},
          [&info](const Arguments& arguments, const Client&) { return Prepare(info, arguments); }};
}

}  // namespace opserve::cli
