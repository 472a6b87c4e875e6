// BMP pictures, through GraphicsMagick.
#pragma once

#include "absl/status/statusor.h"
#include "opserve/tensor.h"

namespace opserve {

// u8 [1,H,W,C]: grey, RGB or RGBA. There is alpha only if the file has a bit mask for it.
absl::StatusOr<Tensor> DecodeBmp(const Bytes& contents);

}  // namespace opserve
