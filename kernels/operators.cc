#include "kernels/operators.h"

#include <algorithm>

#include "kernels/common/checks.h"
#include "kernels/op_folders.h"
#include "kernels/public_op.h"
#include "opserve/errors.h"

namespace opserve {

#define DECLARE_OPS(folder) void Add##folder##Ops(OpRegistry& registry);
FOR_EACH_OP_FOLDER(DECLARE_OPS)

namespace {

absl::StatusOr<Invocation> Validate(const Op& op, Operands operands) {
  const std::span<const OperandInfo> signature = op.signature();
  if (!operands.empty() && OperandAt(signature, operands.size() - 1) == nullptr) {
    return Invalid("it takes at most ", signature.size(), " tensors, not ", operands.size());
  }
  operands.resize(std::max(operands.size(), signature.size()));
  Invocation call;
  for (size_t i = 0; i < operands.size(); ++i) {
    const OperandInfo& operand = *OperandAt(signature, i);
    const std::string name = OperandName(signature, i);
    call.per_job.push_back(operand.role == OperandRole::kData);
    if (!operands[i]) {
      if (operand.required) return Invalid(name, " is required");
      continue;
    }
    ASSIGN_OR_RETURN(operands[i], CheckSpec(name, *std::move(operands[i])));
    if (!op.TakesNegativeScales()) {
      RETURN_IF_ERROR(CheckPositiveScales(name, operands[i]->quantization));
    }
  }
  ASSIGN_OR_RETURN(call.outputs, op.Infer(operands));
  call.operands = std::move(operands);
  return call;
}

}  // namespace

OpPtr MakeOp(const Operation& operation) {
  static const OpRegistry kRegistry = [] {
    OpRegistry registry;
#define ADD_OPS(folder) Add##folder##Ops(registry);
    FOR_EACH_OP_FOLDER(ADD_OPS)
    return registry;
  }();
  return kRegistry.Make(operation);
}

absl::StatusOr<Invocation> Invoke(const Op& op, Operands operands) {
  absl::StatusOr<Invocation> call = Validate(op, std::move(operands));
  if (!call.ok()) return WithContext(op.name(), call.status());
  return call;
}

absl::StatusOr<LaunchPlan> Plan(const Op& op, const Invocation& call, const DeviceTraits& device) {
  const auto empty = [](const TensorSpec& y) { return y.elements() == 0; };
  if (op.IsView() || std::ranges::all_of(call.outputs, empty)) return LaunchPlan{};
  absl::StatusOr<LaunchPlan> plan = op.Plan(call, device);
  if (!plan.ok()) return WithContext(op.name(), plan.status());
  for (const Launch& launch : plan->launches) {
    if (!device.refuses(launch.program)) continue;
    DeviceTraits narrower = device;
    narrower.max_group_size = launch.group_size / 2;
    return Plan(op, call, narrower);
  }
  return plan;
}

Work WorkOf(const Op& op, const Invocation& call) {
  if (op.IsView()) return {};
  Work work = op.WorkOf(call);
  const int64_t moved = std::max(call.x().elements(), call.y().elements());
  work.arithmetic = std::max(work.arithmetic, static_cast<double>(moved));
  return work;
}

absl::StatusOr<TensorSpec> OutputOf(const Operation& operation, const Operands& operands) {
  ASSIGN_OR_RETURN(const Invocation call, Invoke(*MakeOp(operation), operands));
  return call.y();
}

absl::StatusOr<LaunchPlan> Plan(const Operation& operation, const Operands& operands, int64_t jobs,
                                const DeviceTraits& device) {
  const OpPtr op = MakeOp(operation);
  ASSIGN_OR_RETURN(Invocation call, Invoke(*op, operands));
  call.jobs = jobs;
  return Plan(*op, call, device);
}

}  // namespace opserve
