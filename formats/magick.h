// The decoders of GraphicsMagick.
#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "opserve/tensor.h"

namespace opserve {

// What the file's header says. The library's own answers depend on the pixels, or are guesses.
struct PictureTraits {
  bool alpha = false;  // Whether what the library takes for alpha is that.
  bool wide = false;   // Samples are scaled to u16, and not to u8.
};

// The first frame or page, upright, as [1,H,W,C]: grey, grey and alpha, RGB or RGBA. CMYK becomes
// RGB, and so does a palette unless it is all grey. `coder` is the library's name for the format,
// like "GIF"; no other decoder runs.
absl::StatusOr<Tensor> DecodeWithMagick(absl::string_view coder, const Bytes& contents,
                                        PictureTraits traits = {});

}  // namespace opserve
