#include "tests/reference/check.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "core/status_macros.h"
#include "tests/reference/operators.h"
#include "tests/reference/random.h"

namespace opserve::reference {
namespace {

constexpr int kMaxReported = 5;

absl::StatusOr<Inputs> Canonical(const OperatorInfo& info, Inputs inputs) {
  if (inputs.size() > info.operands.size()) return Invalid("too many inputs for ", info.name);
  inputs.resize(info.operands.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const OperandInfo& operand = info.operands[i];
    if (!inputs[i]) {
      if (operand.required) return Invalid(operand.name, " is missing");
      continue;
    }
    ASSIGN_OR_RETURN(inputs[i]->spec, CheckSpec(operand.name, inputs[i]->spec));
    RETURN_IF_ERROR(CheckByteSize(operand.name, inputs[i]->spec, inputs[i]->bytes.size()));
  }
  return inputs;
}

absl::Status CheckElements(const Result& result, const Tensor& y, const CheckOptions& options) {
  const int64_t elements = y.spec.elements();
  const int64_t count = std::min(elements, std::max<int64_t>(options.max_elements, 2));
  Random random(options.seed);
  int64_t wrong = 0;
  std::string report;
  for (int64_t i = 0; i < count; ++i) {
    int64_t index = i;
    if (count < elements && i > 0) index = i == 1 ? elements - 1 : random.Int(0, elements - 1);
    const Expected expected = result.at(index);
    if (expected.Allows(y, index) || ++wrong > kMaxReported) continue;
    const Position position = PositionOf(index, y.spec.shape);
    absl::StrAppendFormat(&report, "\n  y[%s] is %s (0x%x), expected %s",
                          absl::StrJoin(position.begin(), position.begin() + y.spec.rank(), ","),
                          ToString(y.At(index)), BitsAt(y, index), expected.ToString());
  }
  if (wrong == 0) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat(wrong, " of ", count, " elements are wrong:", report));
}

}  // namespace

absl::Status CheckResult(const Operation& operation, const Inputs& inputs, const Tensor& y,
                         const CheckOptions& options) {
  ASSIGN_OR_RETURN(const Inputs canonical, Canonical(InfoOf(operation), inputs));
  const Result result =
      std::visit([&](const auto& attributes) { return Compute(attributes, canonical); }, operation);
  ASSIGN_OR_RETURN(const TensorSpec expected, CheckSpec("the reference's y", result.spec));
  ASSIGN_OR_RETURN(const TensorSpec actual, CheckSpec("y", y.spec));
  if (actual != expected) {
    return absl::DataLossError(
        absl::StrCat("y is ", ToString(actual), ", expected ", ToString(expected)));
  }
  RETURN_IF_ERROR(CheckByteSize("y", actual, y.bytes.size()));
  return CheckElements(result, y, options);
}

}  // namespace opserve::reference
