#include "formats/tiff.h"

#include <tiffio.h>

#include <cstdio>
#include <memory>

#include "core/status_macros.h"
#include "formats/file.h"
#include "formats/magick.h"

namespace opserve {
namespace {

// libtiff's view of a file in memory.
struct Cursor {
  static tmsize_t Read(thandle_t handle, void* to, tmsize_t size) {
    Cursor& self = *static_cast<Cursor*>(handle);
    const size_t count =
        absl::ClippedSubstr(self.file, self.offset).copy(static_cast<char*>(to), size);
    self.offset += count;
    return static_cast<tmsize_t>(count);
  }
  static toff_t Seek(thandle_t handle, toff_t offset, int whence) {
    Cursor& self = *static_cast<Cursor*>(handle);
    if (whence != SEEK_SET) offset += whence == SEEK_CUR ? self.offset : self.file.size();
    return self.offset = offset;
  }
  static toff_t Size(thandle_t handle) { return static_cast<Cursor*>(handle)->file.size(); }
  static tmsize_t Write(thandle_t, void*, tmsize_t) { return -1; }
  static int Close(thandle_t) { return 0; }

  absl::string_view file;
  toff_t offset = 0;
};

uint16_t FieldOf(TIFF* tiff, uint32_t tag) {
  uint16_t value = 0;
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

absl::StatusOr<PictureTraits> TraitsOf(TIFF* tiff) {
  const int type = FieldOf(tiff, TIFFTAG_SAMPLEFORMAT);
  const int bits = FieldOf(tiff, TIFFTAG_BITSPERSAMPLE);
  const bool is_unsigned = type == SAMPLEFORMAT_UINT || type == SAMPLEFORMAT_VOID;
  if (!is_unsigned || bits > 16) {
    const char* const kind = type == SAMPLEFORMAT_INT ? "signed" : "floating-point";
    return Invalid("the TIFF file has ", is_unsigned ? "unsigned" : kind, " samples of ", bits,
                   " bits, and a picture has unsigned ones of up to 16; save it as .npy");
  }
  const int model = FieldOf(tiff, TIFFTAG_PHOTOMETRIC);
  if (model > PHOTOMETRIC_YCBCR) {
    return Invalid("the TIFF file has Lab or raw colours; save it as RGB");
  }
  const int bands = FieldOf(tiff, TIFFTAG_SAMPLESPERPIXEL);
  const bool colour = model == PHOTOMETRIC_RGB || model >= PHOTOMETRIC_SEPARATED;
  if (bands > (colour ? 4 : 2)) {
    return Invalid("the TIFF file has ", bands,
                   " bands, which are not grey, RGB or CMYK; save it as .npy");
  }
  // For these the decoder would turn each strip by itself.
  if (model == PHOTOMETRIC_YCBCR && FieldOf(tiff, TIFFTAG_COMPRESSION) != COMPRESSION_JPEG &&
      FieldOf(tiff, TIFFTAG_ORIENTATION) != ORIENTATION_TOPLEFT) {
    return Invalid("the TIFF file has YCbCr colours and is stored turned; save it as RGB");
  }
  uint16_t extras = 0;
  uint16_t* meanings = nullptr;
  TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &extras, &meanings);
  return PictureTraits{.alpha = extras == 0 || meanings[0] != EXTRASAMPLE_UNSPECIFIED,
                       .wide = bits > 8};
}

}  // namespace

absl::StatusOr<Tensor> DecodeTiff(const Bytes& contents) {
  TIFFSetErrorHandler(nullptr);  // They would print.
  TIFFSetWarningHandler(nullptr);
  Cursor cursor{AsText(contents)};
  const std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff(
      TIFFClientOpen("", "r", &cursor, Cursor::Read, Cursor::Write, Cursor::Seek, Cursor::Close,
                     Cursor::Size, nullptr, nullptr),
      TIFFClose);
  if (!tiff) return Invalid("cannot decode the TIFF picture: the file is truncated or damaged");
  ASSIGN_OR_RETURN(const PictureTraits traits, TraitsOf(tiff.get()));
  return DecodeWithMagick("TIFF", contents, traits);
}

}  // namespace opserve
