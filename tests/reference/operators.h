// The reference of each operator. The inputs are canonical, and must outlive the result.
#pragma once

#include "tests/reference/check.h"
#include "tests/reference/expected.h"

namespace opserve::reference {

Result Compute(const PadOptions& options, const Inputs& inputs);
Result Compute(const TransposeOptions& options, const Inputs& inputs);
Result Compute(const ReshapeOptions& options, const Inputs& inputs);
Result Compute(const ReduceMeanOptions& options, const Inputs& inputs);
Result Compute(const ReduceSumOptions& options, const Inputs& inputs);
Result Compute(const ReduceSumSquareOptions& options, const Inputs& inputs);
Result Compute(const ConvertOptions& options, const Inputs& inputs);
Result Compute(const DepthwiseConvOptions& options, const Inputs& inputs);
Result Compute(const PointwiseConvOptions& options, const Inputs& inputs);
Result Compute(const SeparableConvOptions& options, const Inputs& inputs);
Result Compute(const ResizeOptions& options, const Inputs& inputs);

// The place on an axis of `length` that `position` reads under `mode`, or none for the constant.
std::optional<int64_t> BorderSource(int64_t position, int64_t length, PadMode mode);

}  // namespace opserve::reference
