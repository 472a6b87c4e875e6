// PNG pictures, through libpng.
#pragma once

#include "formats/picture.h"

namespace opserve {

// The upright picture as [1,H,W,C]: grey, grey and alpha, RGB or RGBA. A palette becomes RGB.
// Samples of 16 bits are u16, and all others are scaled to u8.
absl::StatusOr<Tensor> DecodePng(const Bytes& contents, const PictureCheck& check = {});

// `picture` is u8 or u16, and [H,W], [H,W,C] or [1,H,W,C] with 1 to 4 channels.
absl::StatusOr<Bytes> EncodePng(const Tensor& picture);

}  // namespace opserve
