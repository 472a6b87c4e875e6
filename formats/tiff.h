// TIFF pictures. libtiff tells what a file holds, and GraphicsMagick decodes it.
#pragma once

#include "absl/status/statusor.h"
#include "opserve/tensor.h"

namespace opserve {

// The first page, as DecodeWithMagick gives it. Refuses what that would silently clip or drop:
// signed, floating-point or over 16-bit samples, Lab colours, and bands beyond a colour and its
// alpha.
absl::StatusOr<Tensor> DecodeTiff(const Bytes& contents);

}  // namespace opserve
