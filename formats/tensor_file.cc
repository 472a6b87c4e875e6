#include "formats/tensor_file.h"

#include <filesystem>

#include "absl/strings/ascii.h"
#include "core/status_macros.h"
#include "formats/bmp.h"
#include "formats/file_kind.h"
#include "formats/jpeg.h"
#include "formats/magick.h"
#include "formats/npy.h"
#include "formats/png.h"
#include "formats/tiff.h"
#include "formats/webp.h"
#include "opserve/errors.h"

namespace opserve {
namespace {

absl::StatusOr<Tensor> Decode(const FileKind& kind, const Bytes& contents) {
  switch (kind.format) {
    case FileFormat::kNpy:
      return ParseNpy(contents);
    case FileFormat::kPng:
      return DecodePng(contents);
    case FileFormat::kJpeg:
      return DecodeJpeg(contents);
    case FileFormat::kWebp:
      return DecodeWebp(contents);
    case FileFormat::kTiff:
      return DecodeTiff(contents);
    case FileFormat::kBmp:
      return DecodeBmp(contents);
    case FileFormat::kGif:
      return DecodeWithMagick("GIF", contents);
    case FileFormat::kOther:
      break;
  }
  return Invalid("the file is ", kind.description,
                 "; opserve reads .npy, PNG, JPEG, BMP, GIF, TIFF and WebP");
}

std::string ExtensionOf(const std::string& path) {
  return absl::AsciiStrToLower(std::filesystem::path(path).extension().string());
}

}  // namespace

absl::StatusOr<TensorFile> ReadTensorFile(const std::string& path) {
  ASSIGN_OR_RETURN(const Bytes contents, ReadFile(path));
  const FileKind kind = Identify(contents);
  absl::StatusOr<Tensor> tensor = Decode(kind, contents);
  RETURN_IF_ERROR(WithContext(path, tensor.status()));
  return TensorFile{*std::move(tensor), kind.format != FileFormat::kNpy};
}

absl::Status CheckOutputPath(const std::string& path) {
  const std::string extension = ExtensionOf(path);
  if (extension.empty() || extension == ".npy" || extension == ".png") return absl::OkStatus();
  return Invalid(path, ": opserve writes .npy and .png, not ", extension);
}

absl::StatusOr<StagedFile> StageTensorFile(const std::string& path, const Tensor& tensor) {
  RETURN_IF_ERROR(CheckOutputPath(path));
  if (ExtensionOf(path) != ".png") return StagedFile::Write(path, EncodeNpy(tensor));
  const absl::StatusOr<Bytes> png = EncodePng(tensor);
  RETURN_IF_ERROR(WithContext(path, png.status()));
  return StagedFile::Write(path, {&*png, 1});
}

}  // namespace opserve
