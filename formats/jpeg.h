// JPEG pictures, through libjpeg.
#pragma once

#include "absl/status/statusor.h"
#include "opserve/tensor.h"

namespace opserve {

// The upright picture as u8 [1,H,W,C]: grey or RGB. CMYK becomes RGB. Missing or damaged pixel
// data is an error, where a viewer would show grey.
absl::StatusOr<Tensor> DecodeJpeg(const Bytes& contents);

}  // namespace opserve
