// The device that the kernel tests share, and short ways to run an operator on it.
#pragma once

#include <vector>

#include "selftest/checks.h"

namespace opserve::testing {

// The device of OPSERVE_TEST_DEVICE, opened once. Ends the program if there is none.
Device& TestDevice();

// The kernel shapes to test: both, but only its own on a GPU. A simulator may call itself a GPU,
// so OPSERVE_TEST_SMALL keeps both.
std::vector<KernelShape> TestShapes();
const char* NameOf(KernelShape shape);

// The test device's traits, asking for kernels of this shape.
DeviceTraits TraitsFor(KernelShape shape);

// Queues each launch in so many `parts`.
inline absl::StatusOr<Tensor> RunAlone(const Operation& operation, const reference::Inputs& inputs,
                                       const DeviceTraits& traits, int parts = 1) {
  return Rig(TestDevice(), traits).RunAlone({operation, inputs}, parts);
}

}  // namespace opserve::testing
