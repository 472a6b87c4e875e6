#include "selftest/reference/check.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "core/status_macros.h"
#include "kernels/op_folders.h"
#include "selftest/reference/random.h"
#include "selftest/reference/registry.h"

namespace opserve::reference {

#define DECLARE_REFERENCES(folder) void Add##folder##References(References& references);
FOR_EACH_OP_FOLDER(DECLARE_REFERENCES)

namespace {

constexpr int kMaxReported = 5;

const References& AllReferences() {
  static const References kAll = [] {
    References references;
#define ADD_REFERENCES(folder) Add##folder##References(references);
    FOR_EACH_OP_FOLDER(ADD_REFERENCES)
    return references;
  }();
  return kAll;
}

absl::StatusOr<Inputs> Canonical(const OperatorInfo& info, Inputs inputs) {
  inputs.resize(std::max(inputs.size(), info.operands.size()));
  if (OperandAt(info.operands, inputs.size() - 1) == nullptr)
    return Invalid("too many inputs for ", info.name);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const OperandInfo& operand = *OperandAt(info.operands, i);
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
    Expected expected = result.at(index);
    if (options.flushes) expected.AllowFlushing(y.spec.dtype);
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
  const Result result = AllReferences().Compute(operation, canonical);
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
