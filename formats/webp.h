// WebP pictures, through libwebp, since GraphicsMagick cannot read animated ones.
#pragma once

#include "formats/picture.h"

namespace opserve {

// The first frame, upright, as u8 [1,H,W,C]: RGB or RGBA.
absl::StatusOr<Tensor> DecodeWebp(const Bytes& contents, const PictureCheck& check = {});

}  // namespace opserve
