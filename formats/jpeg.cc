// libjpeg's error handler must not return, and longjmp would skip destructors. So every call of the
// library runs inside Try, and whatever needs destroying lives outside.
#include "formats/jpeg.h"

#include <array>
#include <csetjmp>
#include <cstdio>

#include "absl/strings/match.h"
#include "core/status_macros.h"

// These need <cstdio> first, and this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace opserve {
namespace {

constexpr int kExifMarker = JPEG_APP0 + 1;
// Encoders write about ten. Each costs a pass over the picture, however few bytes it takes.
constexpr int kMaxScans = 100;
// At the edge of a crop, libjpeg lacks the neighbours from which it interpolates colours.
constexpr int64_t kCropMargin = 16;

class Decoder {
 public:
  Decoder() {
    state_.err = jpeg_std_error(&errors_);
    state_.client_data = this;
    errors_.error_exit = OnError;
    errors_.emit_message = OnMessage;
    progress_.progress_monitor = OnProgress;
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { jpeg_destroy_decompress(&state_); }

  jpeg_decompress_struct& state() { return state_; }
  jpeg_progress_mgr& progress() { return progress_; }

  // Runs calls(), which holds nothing that has a destructor.
  template <class Calls>
  absl::Status Try(Calls calls) {
    if (setjmp(on_error_) != 0) return LastError();
    calls();
    return absl::OkStatus();
  }

 private:
  static void OnError(j_common_ptr state) {
    std::longjmp(static_cast<Decoder*>(state->client_data)->on_error_, 1);
  }

  // libjpeg only warns when it has to invent pixels. Its other warnings are about quirks that
  // ordinary cameras have.
  static void OnMessage(j_common_ptr state, int /*level*/) {
    const int code = state->err->msg_code;
    if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
        code == JWRN_MUST_RESYNC) {
      OnError(state);
    }
  }

  static void OnProgress(j_common_ptr state) {
    if (static_cast<Decoder*>(state->client_data)->state_.input_scan_number > kMaxScans)
      OnError(state);
  }

  absl::Status LastError() {
    if (state_.input_scan_number > kMaxScans) {
      return Invalid("the JPEG picture has more than ", kMaxScans, " scans");
    }
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&state_), message.data());
    return Invalid("cannot decode the JPEG picture: ",
                   errors_.msg_code == JWRN_JPEG_EOF ? "the file is truncated" : message.data());
  }

  jpeg_decompress_struct state_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf on_error_{};
};

std::vector<uint8_t> FindExif(const jpeg_decompress_struct& state) {
  constexpr absl::string_view kPrefix("Exif\0\0", 6);  // XMP uses the same marker.
  for (const auto* marker = state.marker_list; marker != nullptr; marker = marker->next) {
    if (absl::StartsWith({reinterpret_cast<const char*>(marker->data), marker->data_length},
                         kPrefix)) {
      return {marker->data + kPrefix.size(), marker->data + marker->data_length};
    }
  }
  return {};
}

// Adobe's programs, and those that follow them, store 255 minus the amount of each ink.
void CmykToRgb(std::span<const uint8_t> cmyk, bool inverted, uint8_t* rgb) {
  const auto light = [&](size_t i) { return inverted ? cmyk[i] : 255 - cmyk[i]; };
  for (size_t pixel = 0; pixel < cmyk.size(); pixel += 4) {
    for (size_t ink = 0; ink < 3; ++ink) {
      *rgb++ = (light(pixel + ink) * light(pixel + 3) + 127) / 255;
    }
  }
}

}  // namespace

absl::StatusOr<Tensor> DecodeJpeg(const Bytes& contents, const PictureCheck& check,
                                  const WantedColumns& wanted) {
  Decoder decoder;
  jpeg_decompress_struct& state = decoder.state();
  RETURN_IF_ERROR(decoder.Try([&] {
    jpeg_create_decompress(&state);
    state.progress = &decoder.progress();
    jpeg_mem_src(&state, reinterpret_cast<const uint8_t*>(contents.data()), contents.size());
    jpeg_save_markers(&state, kExifMarker, 0xFFFF);
    jpeg_read_header(&state, TRUE);
  }));

  const bool cmyk = state.out_color_space == JCS_CMYK;
  const int channels = cmyk ? 3 : state.num_components;
  TensorSpec spec{DType::kU8, {1, state.image_height, state.image_width, channels}};
  ASSIGN_OR_RETURN(WritableBytes pixels, AllocatePixels(spec, check));
  const size_t orientation = ReadOrientation(FindExif(state));
  JDIMENSION left = 0, width = state.image_width;
  if (wanted && !cmyk && orientation <= 1) {
    const auto [first, end] = wanted(spec.shape[1], spec.shape[2]);
    left = std::max<int64_t>(first - kCropMargin, 0);
    width = std::min(end + kCropMargin, spec.shape[2]) - left;
  }
  std::vector<uint8_t> inks(cmyk ? size_t{4} * state.image_width : 0);
  RETURN_IF_ERROR(decoder.Try([&] {
    jpeg_start_decompress(&state);
    jpeg_crop_scanline(&state, &left, &width);
    for (int64_t y = 0; y < spec.shape[1]; ++y) {
      auto* const row = reinterpret_cast<uint8_t*>(pixels.data()) + y * spec.shape[2] * channels;
      uint8_t* decoded = cmyk ? inks.data() : row + size_t{left} * channels;
      jpeg_read_scanlines(&state, &decoded, 1);
      if (cmyk) CmykToRgb(inks, state.saw_Adobe_marker != 0, row);
    }
  }));
  return TurnUpright({std::move(spec), std::move(pixels).Finish()}, orientation);
}

}  // namespace opserve
