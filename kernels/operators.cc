#include "kernels/operators.h"

#include "core/attribute_table.h"
#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/convert/convert.h"
#include "kernels/pad/pad.h"
#include "opserve/errors.h"

namespace opserve {
namespace {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

// A request whose operands are canonical, with one entry for each that the operator has.
struct Checked {
  Operands operands;
  TensorSpec y;
};

absl::StatusOr<Operands> CheckOperands(const Operation& operation, Operands operands) {
  const std::span<const OperandInfo> expected = InfoOf(operation).operands;
  if (operands.size() > expected.size()) {
    return Invalid("it takes at most ", expected.size(), " tensors, not ", operands.size());
  }
  operands.resize(expected.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    if (!operands[i]) {
      if (expected[i].required) return Invalid(expected[i].name, " is required");
      continue;
    }
    ASSIGN_OR_RETURN(operands[i], CheckSpec(expected[i].name, *operands[i]));
    if (!std::holds_alternative<ConvertOptions>(operation)) {
      RETURN_IF_ERROR(CheckPositiveScales(expected[i].name, operands[i]->quantization));
    }
  }
  return operands;
}

absl::StatusOr<Checked> Check(const Operation& operation, const Operands& given) {
  ASSIGN_OR_RETURN(Operands operands, CheckOperands(operation, given));
  const TensorSpec& x = *operands[0];
  using Result = absl::StatusOr<TensorSpec>;
  const Overloaded output{
      [&](const PadOptions& o) -> Result { return PadOutput(x, o); },
      [&](const ConvertOptions& o) -> Result { return ConvertOutput(x, o); },
      [&](const auto&) -> Result { return absl::UnimplementedError("no kernel"); },
  };
  ASSIGN_OR_RETURN(TensorSpec y, std::visit(output, operation));
  return Checked{std::move(operands), std::move(y)};
}

absl::StatusOr<LaunchPlan> PlanChecked(const Operation& operation, const Checked& request,
                                       int64_t jobs, const DeviceTraits& device) {
  const Operands& operands = request.operands;
  const TensorSpec& x = *operands[0];
  const TensorSpec& y = request.y;
  if (y.elements() == 0) return LaunchPlan{};
  using Result = absl::StatusOr<LaunchPlan>;
  const Overloaded plan{
      [&](const PadOptions& o) -> Result { return PlanPad(x, y, o, jobs, device); },
      [&](const ConvertOptions& o) -> Result { return PlanConvert(x, y, o, jobs, device); },
      [&](const auto&) -> Result { return absl::UnimplementedError("no kernel"); },
  };
  return std::visit(plan, operation);
}

}  // namespace

absl::StatusOr<TensorSpec> OutputOf(const Operation& operation, const Operands& operands) {
  absl::StatusOr<Checked> request = Check(operation, operands);
  if (!request.ok()) return WithContext(InfoOf(operation).name, request.status());
  return std::move(request->y);
}

absl::StatusOr<LaunchPlan> Plan(const Operation& operation, const Operands& operands, int64_t jobs,
                                const DeviceTraits& device) {
  const absl::StatusOr<Checked> request = Check(operation, operands);
  absl::StatusOr<LaunchPlan> plan =
      request.ok() ? PlanChecked(operation, *request, jobs, device) : request.status();
  return plan.ok() ? plan : WithContext(InfoOf(operation).name, plan.status());
}

bool IsView(const Operation& operation) {
  return std::holds_alternative<ReshapeOptions>(operation);
}

double ArithmeticOf(const Operation&, const Operands& operands, const TensorSpec& y) {
  return static_cast<double>(std::max(operands[0]->elements(), y.elements()));
}

std::optional<Operation> Fuse(const Operation&, const TensorSpec&, const Operation&) {
  return std::nullopt;
}

}  // namespace opserve
