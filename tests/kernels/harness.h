// Runs operators on the test device in a way that shows stray reads and writes.
//
// Outputs and scratch start as garbage. Every buffer lies between two guards, which must stay
// unchanged, and whose bytes make a NaN of any float that is computed from them.
#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/operators.h"
#include "kernels/runtime/device.h"
#include "tests/reference/check.h"

namespace opserve::testing {

// The device of OPSERVE_TEST_DEVICE, opened once. Ends the program if there is none.
Device& TestDevice();

// The kernel shapes to test: both, but only its own on a GPU. A simulator may call itself a GPU,
// so OPSERVE_TEST_SMALL keeps both.
std::vector<KernelShape> TestShapes();
const char* NameOf(KernelShape shape);

// The test device's traits, asking for kernels of this shape.
DeviceTraits TraitsFor(KernelShape shape);

Operands OperandsOf(const reference::Inputs& inputs);

// `inputs[0]` is ignored: there is one job for each of `xs`, and one result.
absl::StatusOr<std::vector<Tensor>> RunBatch(const Operation& operation, std::span<const Tensor> xs,
                                             const reference::Inputs& inputs,
                                             const DeviceTraits& traits, int parts = 1);

// Queues each launch in so many `parts`.
absl::StatusOr<Tensor> RunAlone(const Operation& operation, const reference::Inputs& inputs,
                                const DeviceTraits& traits, int parts = 1);

// OK, or where the first difference is.
absl::Status CheckIdentical(const Tensor& actual, const Tensor& expected);

}  // namespace opserve::testing
