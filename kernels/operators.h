// Every operator behind one interface. These functions are pure: they touch no device.
#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/device_traits.h"
#include "kernels/launch_plan.h"
#include "opserve/operation.h"
#include "opserve/tensor_spec.h"

namespace opserve {

// An operator's inputs, in the order of OperatorInfo::operands. The list may end early.
using Operands = std::vector<std::optional<TensorSpec>>;

// The canonical description of the output, or why there is none: INVALID_ARGUMENT, with a message
// that starts with the operator's name. It checks the operands' own descriptions too.
absl::StatusOr<TensorSpec> OutputOf(const Operation& operation, const Operands& operands);

// The launches that compute a batch of `jobs` requests on such a device. x and y hold the jobs'
// tensors one after another with no gaps, and the jobs share all other operands. A job's bytes do
// not depend on `jobs`, and neither do the programs. An empty output, or a view, needs no launch.
// Fails as OutputOf does, or with UNIMPLEMENTED if the device cannot do it.
absl::StatusOr<LaunchPlan> Plan(const Operation& operation, const Operands& operands, int64_t jobs,
                                const DeviceTraits& device);

// Whether the output is the very bytes of x, so that it needs no buffer of its own.
bool IsView(const Operation& operation);

// About how many multiply-adds, or moved elements, one job takes. `y` is what OutputOf gave.
double ArithmeticOf(const Operation& operation, const Operands& operands, const TensorSpec& y);

// At most how many bytes of tables Plan computes, besides those that repeat the operands' scales.
int64_t TableBytesOf(const Operation& operation, const Operands& operands);

// The one operation on `x` that gives the same bytes as `first` on `x` and then `second` on its
// result, if there is one. It takes the other operands of `second`. Both have passed OutputOf.
std::optional<Operation> Fuse(const Operation& first, const TensorSpec& x, const Operation& second);

}  // namespace opserve
