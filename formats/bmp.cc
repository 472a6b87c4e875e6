#include "formats/bmp.h"

#include <cstdint>
#include <cstring>
#include <string>

#include "core/status_macros.h"
#include "formats/magick.h"
#include "formats/picture.h"

namespace opserve {
namespace {

// The start of the header that follows the file's own. It is little-endian, like the host.
struct BmpHeader {
  static constexpr size_t kOffset = 14;
  static constexpr uint32_t kBitMasks = 3;

  uint32_t size;
  int32_t width;
  int32_t height;  // Negative if the top row comes first.
  uint16_t planes;
  uint16_t bits;
  uint32_t compression;
};

}  // namespace

absl::StatusOr<Tensor> DecodeBmp(const Bytes& contents) {
  BmpHeader header{};
  if (contents.size() >= BmpHeader::kOffset + sizeof(header)) {
    std::memcpy(&header, contents.data() + BmpHeader::kOffset, sizeof(header));
  }
  // Without bit masks a pixel's fourth byte is padding, usually zero. The library takes it for
  // alpha, which would make screenshots transparent.
  const bool masks = header.size >= sizeof(header) && header.compression == BmpHeader::kBitMasks;
  if (!masks || header.height >= 0 || header.height == INT32_MIN) {
    return DecodeWithMagick("BMP", contents, {.alpha = masks});
  }
  // The library refuses bit masks where the top row comes first, so it gets the picture upside
  // down.
  constexpr size_t kReverseRows = 4;
  header.height = -header.height;
  std::vector upside_down(contents.view().begin(), contents.view().end());
  std::memcpy(&upside_down[BmpHeader::kOffset], &header, sizeof(header));
  ASSIGN_OR_RETURN(Tensor picture,
                   DecodeWithMagick("BMP", Bytes::Own(std::move(upside_down)), {.alpha = true}));
  return TurnUpright(std::move(picture), kReverseRows);
}

}  // namespace opserve
