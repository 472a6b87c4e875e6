// The way to call an operator: the checks and fallbacks that all of them share.
#pragma once

#include "kernels/op.h"

namespace opserve {

OpPtr MakeOp(const Operation& operation);

// Validates `op` on these operands, whose list may end early. The result is for one job, and has
// every data operand per job. An error is INVALID_ARGUMENT, and starts with the operator's name.
absl::StatusOr<Invocation> Invoke(const Op& op, Operands operands);

// The launches that compute `call` on such a device. Empty outputs, or a view, need none. The group
// size is halved until the device refuses no program.
absl::StatusOr<LaunchPlan> Plan(const Op& op, const Invocation& call, const DeviceTraits& device);

// As Op::WorkOf, but with at least one operation for each element moved.
Work WorkOf(const Op& op, const Invocation& call);

// Short forms for a public operator.
absl::StatusOr<TensorSpec> OutputOf(const Operation& operation, const Operands& operands);
absl::StatusOr<LaunchPlan> Plan(const Operation& operation, const Operands& operands, int64_t jobs,
                                const DeviceTraits& device);

}  // namespace opserve
