// JPEG pictures, through libjpeg.
#pragma once

#include "formats/picture.h"

namespace opserve {

// The upright picture as u8 [1,H,W,C]: grey or RGB. CMYK becomes RGB. Missing or damaged pixel
// data is an error, where a viewer would show grey.
absl::StatusOr<Tensor> DecodeJpeg(const Bytes& contents, const PictureCheck& check = {},
                                  const WantedColumns& wanted = {});

}  // namespace opserve
