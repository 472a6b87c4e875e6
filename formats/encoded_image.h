// The formats in which callers may send a model its images.
#pragma once

#include "formats/picture.h"

namespace opserve {

// Whether it starts as a JPEG, PNG or WebP file does.
bool IsEncodedImage(const Bytes& contents);

// The upright picture as u8 or u16 [1,H,W,C], with 1 to 4 channels.
absl::StatusOr<Tensor> DecodeImage(const Bytes& contents, const PictureCheck& check,
                                   const WantedColumns& wanted);

}  // namespace opserve
