#include "formats/file_kind.h"

#include <array>

#include "absl/strings/match.h"
#include "formats/file.h"

namespace opserve {
namespace {

struct Signature {
  size_t offset;
  absl::string_view magic;
  absl::string_view description;
  FileFormat format = FileFormat::kOther;
};

// Foreign formats are listed so that an error can say what the user really has.
constexpr auto kSignatures = std::to_array<Signature>({
    {0, kNpyMagic, "a NumPy array", FileFormat::kNpy},
    {0, "\x89PNG", "a PNG picture", FileFormat::kPng},
    {0, "\xFF\xD8\xFF", "a JPEG picture", FileFormat::kJpeg},
    {0, "PK\x03\x04", "a zip archive, like .npz or .pt (save one array with numpy.save)"},
    {0, "GIF8", "a GIF picture", FileFormat::kGif},
    {8, "WEBP", "a WebP picture", FileFormat::kWebp},
    {4, "ftypavi", "an AVIF picture"},
    {4, "ftyphe", "a HEIC picture"},
    {4, "ftypmif1", "a HEIC picture"},
    {4, "ftyp", "an MP4 or QuickTime video"},
    {0, "II*", "a TIFF picture", FileFormat::kTiff},
    {0, {"MM\0*", 4}, "a TIFF picture", FileFormat::kTiff},
    {0, {"II+\0", 4}, "a TIFF picture", FileFormat::kTiff},  // BigTIFF.
    {0, {"MM\0+", 4}, "a TIFF picture", FileFormat::kTiff},
    {0, "BM", "a BMP picture", FileFormat::kBmp},
    {0, "\x1F\x8B", "compressed with gzip"},
    {0, "------", "a form (with curl, use --data-binary @FILE in place of -F)"},
    {0, "/9j/", "a JPEG picture in base64"},
    {0, "version https://git-lfs", "a Git LFS pointer (run git lfs pull)"},
});

}  // namespace

FileKind Identify(const Bytes& contents) {
  const absl::string_view text = AsText(contents);
  for (const Signature& signature : kSignatures) {
    if (absl::StartsWith(absl::ClippedSubstr(text, signature.offset), signature.magic)) {
      return {signature.format, signature.description};
    }
  }
  return {FileFormat::kOther, text.empty() ? "empty" : "in an unknown format"};
}

}  // namespace opserve
