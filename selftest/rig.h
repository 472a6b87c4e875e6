// Runs operators in a way that shows stray reads and writes.
//
// Outputs and scratch start as garbage. Every buffer lies between two guards, which must stay
// unchanged. The guards of an input make a NaN of any float that is computed from them.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/operators.h"
#include "kernels/runtime/queue.h"
#include "selftest/cases.h"

namespace opserve::testing {

Operands OperandsOf(const reference::Inputs& inputs);

// The valid use that a case stands for, on one job.
absl::StatusOr<Invocation> InvocationOf(const Case& drawn);

// One batch of a request.
struct Trip {
  std::vector<reference::Inputs> jobs;  // Each like the case's own. Only those per job count.
  int parts = 1;                        // Each launch is queued in so many.
  // What stale memory holds: the guards of the inputs and the scratch, and then the output.
  std::byte stale{0xff};
  std::byte garbage{0xcd};  // Unlike NaN or a type's limit, hardly ever the right answer.
};

// What an operator has left for one job.
struct Outcome {
  std::vector<Bytes> outputs;
  bool faulted = false;
};

// For one thread at a time.
class Rig {
 public:
  // Plans follow `traits`, which are the device's own or a changed copy.
  Rig(Device& device, DeviceTraits traits) : device_(device), traits_(std::move(traits)) {}

  const DeviceTraits& traits() const { return traits_; }

  // For each trip, the result of each job. One whose flag in kFaults is set has no bytes.
  absl::StatusOr<std::vector<std::vector<Tensor>>> Run(const Case& drawn,
                                                       std::span<const Trip> trips);

  // The same for any operator. The operands that are not per job come from `inputs`.
  absl::StatusOr<std::vector<std::vector<Outcome>>> Run(const Op& op, Invocation call,
                                                        const reference::Inputs& inputs,
                                                        std::span<const Trip> trips);

  absl::StatusOr<Tensor> RunAlone(const Case& drawn, int parts = 1);

 private:
  Device& device_;
  const DeviceTraits traits_;
  std::unique_ptr<Queue> queue_;
};

}  // namespace opserve::testing
