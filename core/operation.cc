#include "opserve/operation.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/printable.h"

namespace opserve {

const OperandInfo* OperandAt(std::span<const OperandInfo> operands, size_t index) {
  if (index < operands.size()) return &operands[index];
  return operands.back().repeated ? &operands.back() : nullptr;
}

std::string OperandName(std::span<const OperandInfo> operands, size_t index) {
  const OperandInfo& operand = *OperandAt(operands, index);
  return operand.repeated ? absl::StrCat(operand.name, index + 1 - operands.size())
                          : std::string(operand.name);
}

const OperatorInfo& InfoOf(const Operation& operation) { return Operators()[operation.index()]; }

absl::StatusOr<const OperatorInfo*> FindOperator(absl::string_view name) {
  std::vector<absl::string_view> known;
  for (const OperatorInfo& info : Operators()) {
    if (info.name == name) return &info;
    known.push_back(info.name);
  }
  return absl::NotFoundError(absl::StrCat("there is no operator \"", Printable(name),
                                          "\"; there are ", absl::StrJoin(known, ", ")));
}

}  // namespace opserve
