#include "formats/webp.h"

#include <webp/decode.h>
#include <webp/demux.h>

#include <algorithm>
#include <memory>

#include "absl/strings/strip.h"
#include "core/status_macros.h"

namespace opserve {
namespace {

// A view of the file's own bytes.
std::span<const uint8_t> ExifOf(const WebPDemuxer* file) {
  WebPChunkIterator found;
  if (WebPDemuxGetChunk(file, "EXIF", 1, &found) == 0) return {};
  absl::string_view exif(reinterpret_cast<const char*>(found.chunk.bytes), found.chunk.size);
  WebPDemuxReleaseChunkIterator(&found);
  absl::ConsumePrefix(&exif, {"Exif\0\0", 6});  // Some programs keep JPEG's prefix.
  return {reinterpret_cast<const uint8_t*>(exif.data()), exif.size()};
}

}  // namespace

absl::StatusOr<Tensor> DecodeWebp(const Bytes& contents, const PictureCheck& check) {
  const auto damaged = [] {
    return Invalid("cannot decode the WebP picture: the file is truncated or damaged");
  };
  const WebPData data{reinterpret_cast<const uint8_t*>(contents.data()), contents.size()};
  WebPBitstreamFeatures features;
  if (WebPGetFeatures(data.bytes, data.size, &features) != VP8_STATUS_OK) return damaged();
  const int64_t channels = features.has_alpha != 0 ? 4 : 3;
  TensorSpec spec{DType::kU8, {1, features.height, features.width, channels}};
  ASSIGN_OR_RETURN(WritableBytes pixels, AllocatePixels(spec, check));

  // This decoder takes still pictures too, and gives RGBA.
  const std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  WebPAnimInfo canvas;
  uint8_t* rgba = nullptr;
  int time = 0;
  if (!decoder || WebPAnimDecoderGetInfo(decoder.get(), &canvas) == 0 ||
      canvas.canvas_height != spec.shape[1] || canvas.canvas_width != spec.shape[2] ||
      WebPAnimDecoderGetNext(decoder.get(), &rgba, &time) == 0) {
    return damaged();
  }
  auto* to = reinterpret_cast<uint8_t*>(pixels.data());
  for (int64_t i = 0; i < spec.shape[1] * spec.shape[2]; ++i) {
    to = std::copy_n(rgba + 4 * i, channels, to);
  }
  return TurnUpright({std::move(spec), std::move(pixels).Finish()},
                     ExifOf(WebPAnimDecoderGetDemuxer(decoder.get())));
}

}  // namespace opserve
