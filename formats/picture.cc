#include "formats/picture.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/status_macros.h"

namespace opserve {
namespace {

// How to find an upright pixel in the stored picture.
struct Orientation {
  bool transposed = false;
  bool rows_reversed = false;
  bool columns_reversed = false;
};

// For the values 1 to 8 of EXIF's orientation tag.
constexpr std::array<Orientation, 8> kOrientations{{{false, false, false},
                                                    {false, false, true},
                                                    {false, true, true},
                                                    {false, true, false},
                                                    {true, false, false},
                                                    {true, true, false},
                                                    {true, true, true},
                                                    {true, false, true}}};

}  // namespace

size_t ReadOrientation(std::span<const uint8_t> exif) {
  if (exif.empty()) return 0;
  std::vector<uint8_t> block{'E', 'x', 'i', 'f', 0, 0};  // libexif looks for this prefix.
  std::ranges::copy(exif, std::back_inserter(block));
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(
      exif_data_new_from_data(block.data(), block.size()), exif_data_unref);
  if (!data) return 0;

  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->size < exif_format_get_size(entry->format)) return 0;
  const ExifByteOrder order = exif_data_get_byte_order(data.get());
  if (entry->format == EXIF_FORMAT_SHORT) return exif_get_short(entry->data, order);
  if (entry->format == EXIF_FORMAT_LONG) return exif_get_long(entry->data, order);
  return 0;
}

absl::StatusOr<WritableBytes> AllocatePixels(const TensorSpec& spec, const PictureCheck& check) {
  if (check) RETURN_IF_ERROR(check(spec));
  if (spec.shape[1] * spec.shape[2] > kMaxPixels) {
    return Invalid("the picture has ", spec.shape[2], "x", spec.shape[1], " pixels; the most is ",
                   kMaxPixels);
  }
  return WritableBytes::Allocate(spec.bytes());
}

absl::StatusOr<Tensor> TurnUpright(Tensor picture, std::span<const uint8_t> exif) {
  return TurnUpright(std::move(picture), ReadOrientation(exif));
}

absl::StatusOr<Tensor> TurnUpright(Tensor picture, size_t tag) {
  if (tag <= 1 || tag > kOrientations.size()) return picture;
  const Orientation orientation = kOrientations[tag - 1];

  const int64_t rows = picture.spec.shape[1];
  const int64_t columns = picture.spec.shape[2];
  const int64_t pixel_size = picture.spec.shape[3] * SizeOf(picture.spec.dtype);
  TensorSpec upright = picture.spec;
  if (orientation.transposed) std::swap(upright.shape[1], upright.shape[2]);
  ASSIGN_OR_RETURN(WritableBytes pixels, AllocatePixels(upright));

  std::byte* to = pixels.data();
  for (int64_t y = 0; y < upright.shape[1]; ++y) {
    for (int64_t x = 0; x < upright.shape[2]; ++x) {
      int64_t row = orientation.transposed ? x : y;
      int64_t column = orientation.transposed ? y : x;
      if (orientation.rows_reversed) row = rows - 1 - row;
      if (orientation.columns_reversed) column = columns - 1 - column;
      to =
          std::copy_n(picture.bytes.data() + (row * columns + column) * pixel_size, pixel_size, to);
    }
  }
  return Tensor{std::move(upright), std::move(pixels).Finish()};
}

}  // namespace opserve
