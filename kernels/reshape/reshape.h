// reshape: the same bytes under another shape. It has no kernel.
#pragma once

#include "kernels/operators.h"

namespace opserve {

absl::StatusOr<TensorSpec> ReshapeOutput(const TensorSpec& x, const ReshapeOptions& options);

}  // namespace opserve
