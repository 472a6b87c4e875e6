// libpng reports an error by longjmp, which would skip destructors. So every call of it runs inside
// Try, and whatever needs destroying lives outside.
#include "formats/png.h"

#include <png.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <string>

#include "core/status_macros.h"

namespace opserve {
namespace {

// libpng's state for reading or writing one picture.
class Codec {
 public:
  enum class Direction { kRead, kWrite };

  explicit Codec(Direction direction)
      : direction_(direction),
        png_((direction == Direction::kRead ? png_create_read_struct : png_create_write_struct)(
            PNG_LIBPNG_VER_STRING, &error_, OnError, OnWarning)),
        info_(png_create_info_struct(png_)) {}
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;

  ~Codec() {
    if (direction_ == Direction::kRead) {
      png_destroy_read_struct(&png_, &info_, nullptr);
    } else {
      png_destroy_write_struct(&png_, &info_);
    }
  }

  // Runs calls(png, info), which holds nothing that has a destructor.
  template <class Calls>
  absl::Status Try(Calls calls) {
    if (info_ == nullptr) return absl::ResourceExhaustedError("libpng could not start");
    if (setjmp(png_jmpbuf(png_)) != 0) {
      return Invalid("cannot ", direction_ == Direction::kRead ? "decode" : "encode",
                     " the PNG picture: ", error_);
    }
    calls(png_, info_);
    return absl::OkStatus();
  }

 private:
  static void OnError(png_structp png, const char* message) {
    *static_cast<std::string*>(png_get_error_ptr(png)) = message;
    png_longjmp(png, 1);
  }

  // Warnings concern what is not read anyway, like colour profiles.
  static void OnWarning(png_structp /*png*/, const char* /*message*/) {}

  Direction direction_;
  std::string error_;
  png_structp png_;
  png_infop info_;
};

void ReadFromView(png_structp png, png_bytep to, size_t size) {
  auto& unread = *static_cast<absl::string_view*>(png_get_io_ptr(png));
  if (unread.size() < size) png_error(png, "the file is truncated");
  std::copy_n(unread.data(), size, to);
  unread.remove_prefix(size);
}

void AppendToString(png_structp png, png_bytep from, size_t size) {
  static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<const char*>(from), size);
}

// Asks for whole little-endian samples, and gives the number of passes over the rows.
int ChooseSamples(png_structp png, png_infop info) {
  if (png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE) {
    png_set_palette_to_rgb(png);
    png_set_strip_alpha(png);
  } else if (png_get_bit_depth(png, info) < 8) {
    png_set_expand_gray_1_2_4_to_8(png);
  }
  png_set_swap(png);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  return passes;
}

// [H,W,C] of a tensor that a PNG can hold.
absl::StatusOr<Shape> PictureShape(const TensorSpec& spec) {
  if (spec.dtype != DType::kU8 && spec.dtype != DType::kU16) {
    return Invalid("a PNG holds u8 or u16, not ", Name(spec.dtype),
                   "; convert the tensor first, or write .npy");
  }
  Shape shape = spec.shape;
  if (shape.size() == 4 && shape[0] == 1) shape.erase(shape.begin());
  if (shape.size() == 2) shape.push_back(1);
  if (shape.size() != 3 || shape[2] > 4 || spec.elements() == 0 ||
      std::max(shape[0], shape[1]) > PNG_UINT_31_MAX) {
    return Invalid("a PNG holds [H,W], [H,W,C] or [1,H,W,C] with 1 to 4 channels, not ",
                   ToString(spec.shape));
  }
  return shape;
}

}  // namespace

absl::StatusOr<Tensor> DecodePng(const Bytes& contents, const PictureCheck& check) {
  Codec codec(Codec::Direction::kRead);
  absl::string_view unread = AsText(contents);
  TensorSpec spec;
  int passes = 0;
  RETURN_IF_ERROR(codec.Try([&](png_structp png, png_infop info) {
    png_set_read_fn(png, &unread, ReadFromView);
    // These are not needed, and a few compressed bytes of them can take gigabytes.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER,
                                reinterpret_cast<png_const_bytep>("iCCP\0iTXt\0tEXt\0zTXt"), 4);
    png_read_info(png, info);
    passes = ChooseSamples(png, info);
    spec.dtype = png_get_bit_depth(png, info) == 16 ? DType::kU16 : DType::kU8;
    spec.shape = {1, png_get_image_height(png, info), png_get_image_width(png, info),
                  png_get_channels(png, info)};
  }));

  ASSIGN_OR_RETURN(WritableBytes pixels, AllocatePixels(spec, check));
  png_bytep exif = nullptr;
  png_uint_32 exif_size = 0;
  RETURN_IF_ERROR(codec.Try([&](png_structp png, png_infop info) {
    auto* const first_row = reinterpret_cast<png_bytep>(pixels.data());
    for (int pass = 0; pass < passes; ++pass) {
      for (int64_t y = 0; y < spec.shape[1]; ++y) {
        png_read_row(png, first_row + y * png_get_rowbytes(png, info), nullptr);
      }
    }
    png_read_end(png, info);
    png_get_eXIf_1(png, info, &exif_size, &exif);
  }));
  return TurnUpright({std::move(spec), std::move(pixels).Finish()}, {exif, exif_size});
}

absl::StatusOr<Bytes> EncodePng(const Tensor& picture) {
  constexpr std::array kColorTypes{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                   PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  ASSIGN_OR_RETURN(const Shape shape, PictureShape(picture.spec));
  std::string contents;
  RETURN_IF_ERROR(Codec(Codec::Direction::kWrite).Try([&](png_structp png, png_infop info) {
    png_set_write_fn(png, &contents, AppendToString, [](png_structp /*png*/) {});
    png_set_IHDR(png, info, shape[1], shape[0], 8 * SizeOf(picture.spec.dtype),
                 kColorTypes[shape[2] - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    png_set_swap(png);
    const auto* const first_row = reinterpret_cast<png_const_bytep>(picture.bytes.data());
    for (int64_t y = 0; y < shape[0]; ++y) {
      png_write_row(png, first_row + y * png_get_rowbytes(png, info));
    }
    png_write_end(png, info);
  }));
  return Bytes::Own(std::move(contents));
}

}  // namespace opserve
