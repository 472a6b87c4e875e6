#include "tests/conformance/case.h"

#include <nlohmann/json.hpp>

#include "absl/strings/str_join.h"
#include "core/status_macros.h"
#include "opserve/attributes.h"

namespace opserve::conformance {
namespace {

using nlohmann::json;

// As a flag would give it, which keeps integers past 2^53 exact.
std::string TextOf(const json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_array()) return value.dump();
  return absl::StrJoin(value, ",", [](std::string* out, const json& item) { *out += item.dump(); });
}

absl::StatusOr<Tensor> ParseTensor(const json& tensor) {
  TensorSpec spec;
  ASSIGN_OR_RETURN(spec.dtype, ParseDType(TextOf(tensor.at("dtype"))));
  spec.shape = tensor.at("shape").get<Shape>();
  const json quantization = tensor.value("quant", json::object());
  for (const auto& part : quantization.items()) {
    RETURN_IF_ERROR(SetQuantization(spec.quantization, "x_" + part.key(), TextOf(part.value())));
  }
  RETURN_IF_ERROR(CheckSpec("a tensor", {spec.dtype, spec.shape}).status());
  std::vector<Scalar> values;
  if (tensor.contains("fill")) {
    ASSIGN_OR_RETURN(const Scalar fill, ParseScalar(TextOf(tensor.at("fill"))));
    values.assign(spec.elements(), fill);
  } else {
    for (const json& value : tensor.at("data")) {
      ASSIGN_OR_RETURN(values.emplace_back(), ParseScalar(TextOf(value)));
    }
  }
  return Tensor::FromScalars(std::move(spec), values);
}

absl::Status ParseExpectation(const json& object, Case& test) {
  const json& expected = object.at("expected");
  ASSIGN_OR_RETURN(test.expected, ParseTensor(expected));
  ASSIGN_OR_RETURN(test.expected.spec, CheckSpec("expected", test.expected.spec));
  if (std::holds_alternative<ConvertOptions>(test.operation)) {
    RETURN_IF_ERROR(SetAttribute(test.operation, "y_dtype", Name(test.expected.spec.dtype)));
  }
  const json quantization = expected.value("quant", json::object());
  for (const auto& part : quantization.items()) {
    RETURN_IF_ERROR(SetAttribute(test.operation, "y_" + part.key(), TextOf(part.value())));
  }
  const json& tolerance = object.at("tolerance");
  test.tolerance.in_ulps = tolerance.contains("ulp");
  test.tolerance.bound = tolerance.at(test.tolerance.in_ulps ? "ulp" : "abs").get<double>();
  return absl::OkStatus();
}

absl::StatusOr<Case> ParseObject(const json& object) {
  Case test;
  test.name = object.at("name").get<std::string>();
  ASSIGN_OR_RETURN(const OperatorInfo* info, FindOperator(TextOf(object.at("op"))));
  test.operation = info->defaults;
  for (const auto& attribute : object.at("attrs").items()) {
    RETURN_IF_ERROR(SetAttribute(test.operation, attribute.key(), TextOf(attribute.value())));
  }
  const json& inputs = object.at("inputs");
  size_t used = 0;
  for (const OperandInfo& operand : info->operands) {
    Input& input = test.operands.emplace_back();
    if (const auto found = inputs.find(std::string(operand.name)); found != inputs.end()) {
      ASSIGN_OR_RETURN(input, ParseTensor(*found));
      ++used;
    }
  }
  if (used != inputs.size()) return Invalid("it has an input that ", info->name, " does not take");
  test.error = object.value("error", "");
  if (test.error.empty()) RETURN_IF_ERROR(ParseExpectation(object, test));
  return test;
}

}  // namespace

absl::StatusOr<Case> ParseCase(const std::string& line) {
  try {
    return ParseObject(json::parse(line));
  } catch (const json::exception& error) {
    return Invalid(error.what());
  }
}

}  // namespace opserve::conformance
