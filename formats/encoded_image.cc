#include "formats/encoded_image.h"

#include "core/status_macros.h"
#include "formats/file_kind.h"
#include "formats/jpeg.h"
#include "formats/png.h"
#include "formats/webp.h"

namespace opserve {

bool IsEncodedImage(const Bytes& contents) {
  const FileFormat format = Identify(contents).format;
  return format == FileFormat::kJpeg || format == FileFormat::kPng || format == FileFormat::kWebp;
}

absl::StatusOr<Tensor> DecodeImage(const Bytes& contents, const PictureCheck& check,
                                   const WantedColumns& wanted) {
  const FileKind kind = Identify(contents);
  if (kind.format == FileFormat::kJpeg) return DecodeJpeg(contents, check, wanted);
  if (kind.format == FileFormat::kPng) return DecodePng(contents, check);
  if (kind.format == FileFormat::kWebp) return DecodeWebp(contents, check);
  return Invalid("the image is ", kind.description, "; the server reads JPEG, PNG and WebP");
}

}  // namespace opserve
