#include "server/inference/parameters.h"

#include "absl/strings/numbers.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "inference/inference.pb.h"
#include "opserve/scalar.h"

namespace opserve::oip {

using inference::InferParameter;

absl::StatusOr<std::string> TextOf(absl::string_view name, const InferParameter& value) {
  switch (value.parameter_choice_case()) {
    case InferParameter::kBoolParam:
      return value.bool_param() ? "true" : "false";
    case InferParameter::kInt64Param:
      return absl::StrCat(value.int64_param());
    case InferParameter::kUint64Param:
      return absl::StrCat(value.uint64_param());
    case InferParameter::kDoubleParam:
      return ToString(Scalar(value.double_param()));
    case InferParameter::kStringParam:
      return value.string_param();
    default:
      return Invalid("the parameter \"", Printable(name), "\" has no value");
  }
}

absl::StatusOr<uint64_t> CountOf(absl::string_view name, const InferParameter& value) {
  ASSIGN_OR_RETURN(const std::string text, TextOf(name, value));
  uint64_t count = 0;
  if (absl::SimpleAtoi(text, &count)) return count;
  return Invalid(name, " is \"", Printable(text), "\", but must be a whole number, 0 or more");
}

}  // namespace opserve::oip
