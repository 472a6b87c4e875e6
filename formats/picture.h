// What the picture decoders share.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "absl/status/statusor.h"
#include "formats/file.h"
#include "opserve/tensor.h"

namespace opserve {

// A file of a few bytes can claim any size.
inline constexpr int64_t kMaxPixels = int64_t{1} << 30;

// Gets a picture's description before any pixel is decoded, and may refuse it.
using PictureCheck = std::function<absl::Status(const TensorSpec&)>;

// For an upright picture's height and width, the first column that will be read and the end of
// those. A decoder may leave the others unwritten.
using WantedColumns = std::function<std::pair<int64_t, int64_t>(int64_t, int64_t)>;

// Room for the pixels of a [1,H,W,C] picture. Refuses more than kMaxPixels.
absl::StatusOr<WritableBytes> AllocatePixels(const TensorSpec& spec,
                                             const PictureCheck& check = {});

// Turns and mirrors a [1,H,W,C] picture as its EXIF block says, so that it is what a viewer shows.
// `exif` starts at the block's TIFF header. If it is empty or damaged, the picture stays as it is.
absl::StatusOr<Tensor> TurnUpright(Tensor picture, std::span<const uint8_t> exif);

// The same, given the value of the orientation tag. Any but 2 to 8 leaves the picture as it is.
absl::StatusOr<Tensor> TurnUpright(Tensor picture, size_t tag);

// That tag. It is 0 or 1 if the picture is upright as it is.
size_t ReadOrientation(std::span<const uint8_t> exif);

}  // namespace opserve
