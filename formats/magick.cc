#include "formats/magick.h"

#include <magick/api.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/strip.h"
#include "core/status_macros.h"
#include "formats/picture.h"

namespace opserve {
namespace {

static_assert(QuantumDepth == 16, "GraphicsMagick must be built with 16 bits for each sample");

using OwnedImage = std::unique_ptr<Image, decltype(&DestroyImageList)>;

absl::StatusOr<OwnedImage> ReadFirstFrame(absl::string_view coder, const Bytes& contents) {
  InitializeMagickEx(nullptr, MAGICK_OPT_NO_SIGNAL_HANDER, nullptr);  // Only the first call acts.
  SetMagickResourceLimit(PixelsResource, kMaxPixels);
  const std::unique_ptr<ImageInfo, decltype(&DestroyImageInfo)> options(CloneImageInfo(nullptr),
                                                                        DestroyImageInfo);
  const std::string name = absl::StrCat(coder, ":");  // The library must not guess the format.
  coder.copy(options->magick, coder.size());
  name.copy(options->filename, name.size());
  options->subrange = 1;

  ExceptionInfo error;
  GetExceptionInfo(&error);
  const std::unique_ptr<ExceptionInfo, decltype(&DestroyExceptionInfo)> owner(&error,
                                                                              DestroyExceptionInfo);
  OwnedImage image(BlobToImage(options.get(), contents.data(), contents.size(), &error),
                   DestroyImageList);
  // After some errors it still gives a picture, with invented pixels.
  if (image && error.severity < ErrorException) return image;
  return Invalid("cannot decode the ", coder,
                 " picture: ", absl::StripSuffix(absl::NullSafeStringView(error.reason), "."));
}

std::span<const PixelPacket> PaletteOf(const Image& image) {
  return {image.colormap, image.storage_class == PseudoClass ? image.colors : 0};
}

// By what the file declares, so that the shape does not depend on the pixels.
bool IsGrey(const Image& image) {
  const auto grey = [](const PixelPacket& p) { return p.red == p.green && p.red == p.blue; };
  if (!PaletteOf(image).empty()) return std::ranges::all_of(PaletteOf(image), grey);
  return image.is_grayscale != 0;
}

// Red, green, blue and alpha.
std::array<Quantum, 4> ColourOf(const Image& image, const PixelPacket& pixel) {
  const Quantum rest = MaxRGB - pixel.opacity;
  if (image.colorspace != CMYKColorspace) return {pixel.red, pixel.green, pixel.blue, rest};
  // The fields hold the four inks.
  const auto light = [&](Quantum ink) -> Quantum {
    return (uint32_t{MaxRGB - ink} * rest + MaxRGB / 2) / MaxRGB;
  };
  return {light(pixel.red), light(pixel.green), light(pixel.blue), MaxRGB};
}

// A GIF's frame may cover only a part of its canvas. The rest has the palette's first colour.
template <class Sample>
absl::StatusOr<Tensor> ToTensor(Image& image, bool on_canvas, std::span<const int> channels) {
  const RectangleInfo canvas = on_canvas ? image.page : RectangleInfo{};
  const auto right = static_cast<int64_t>(canvas.x + image.columns);
  const auto bottom = static_cast<int64_t>(canvas.y + image.rows);
  TensorSpec spec{sizeof(Sample) == 1 ? DType::kU8 : DType::kU16,
                  {1, std::max(bottom, static_cast<int64_t>(canvas.height)),
                   std::max(right, static_cast<int64_t>(canvas.width)), std::ssize(channels)}};
  ASSIGN_OR_RETURN(WritableBytes pixels, AllocatePixels(spec));
  const PixelPacket around = PaletteOf(image).empty() ? PixelPacket{} : PaletteOf(image).front();

  auto* to = reinterpret_cast<Sample*>(pixels.data());
  for (int64_t y = 0; y < spec.shape[1]; ++y) {
    const PixelPacket* row = nullptr;
    if (y >= canvas.y && y < bottom) {
      row = AcquireImagePixels(&image, 0, y - canvas.y, image.columns, 1, &image.exception);
      if (row == nullptr) return absl::ResourceExhaustedError("there is no room for the picture");
    }
    for (int64_t x = 0; x < spec.shape[2]; ++x) {
      const bool covered = row != nullptr && x >= canvas.x && x < right;
      const std::array colour = ColourOf(image, covered ? row[x - canvas.x] : around);
      for (const int channel : channels) {
        *to++ = sizeof(Sample) == 1 ? colour[channel] >> 8 : colour[channel];
      }
    }
  }
  return Tensor{std::move(spec), std::move(pixels).Finish()};
}

}  // namespace

absl::StatusOr<Tensor> DecodeWithMagick(absl::string_view coder, const Bytes& contents,
                                        PictureTraits traits) {
  ASSIGN_OR_RETURN(const OwnedImage image, ReadFirstFrame(coder, contents));
  std::vector<int> channels = IsGrey(*image) ? std::vector{0} : std::vector{0, 1, 2};
  if (traits.alpha && image->matte != 0) channels.push_back(3);
  const bool gif = coder == "GIF";
  ASSIGN_OR_RETURN(Tensor picture, traits.wide ? ToTensor<uint16_t>(*image, gif, channels)
                                               : ToTensor<uint8_t>(*image, gif, channels));
  return TurnUpright(std::move(picture), image->orientation);
}

}  // namespace opserve
