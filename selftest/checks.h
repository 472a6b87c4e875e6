// What must hold of every operator. A result that breaks it gives DATA_LOSS.
#pragma once

#include <span>

#include "selftest/cases.h"
#include "selftest/rig.h"

namespace opserve::testing {

// OK, or where the first difference is.
absl::Status CheckIdentical(const Tensor& actual, const Tensor& expected);

// The result agrees with the reference, in at most `elements` of its elements.
absl::Status CheckAccurate(Rig& rig, Case drawn, Draw& draw, int64_t elements = 200'000);

// In a batch of each of these sizes, every job gets the bytes that it gets alone.
absl::Status CheckBatches(Rig& rig, const Case& drawn, Draw& draw, std::span<const int> sizes);

// The same, while the job's neighbours in the batch and all stale memory hold poison.
absl::Status CheckIsolated(Rig& rig, const Case& drawn, std::span<const int> sizes);

// The case's faulty input sets the flag of each job that reads it and of no other, and the other
// jobs keep their bytes. Passes if the operator has no fault, or y is empty.
absl::Status CheckFaults(Rig& rig, const Case& drawn, Draw& draw);

}  // namespace opserve::testing
