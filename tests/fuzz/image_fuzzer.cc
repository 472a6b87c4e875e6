// Encoded images, from their bytes to the sheet that the kernel reads, under several recipes.

#include <cstring>

#include "core/status_macros.h"
#include "formats/encoded_image.h"
#include "formats/image_recipe.h"
#include "kernels/ops/fit_image/sheet.h"
#include "tests/fuzz/check.h"

namespace opserve::fuzz {
namespace {

constexpr int64_t kMostPixels = 1 << 16;

// All taps of all entries read pixels that exist, and no sum of them can overflow.
void CheckAxis(const std::vector<int32_t>& sheet, const FitAxis& axis, int64_t pixels,
               int64_t length) {
  Require(axis.count > 0 && axis.start + axis.count <= length,
          "the image covers a part of the result");
  for (uint32_t i = 0; i < axis.count; ++i) {
    const std::span<const int32_t> entry(&sheet.at(axis.table + size_t{i} * axis.entry),
                                         axis.entry);
    Require(entry[0] >= 0 && entry[1] > 0 && entry[0] + entry[1] <= pixels, "taps lie inside");
    Require(2 + entry[1] <= std::ssize(entry), "the entry holds its weights");
    int64_t most = 0;
    for (const int32_t weight : entry.subspan(2)) most += int64_t{255} * std::abs(weight);
    Require(most < INT32_MAX - (1 << FIT_FRACTION_BITS), "sums fit 32 bits");
  }
}

}  // namespace

// The input is four bytes for the recipe, and the file.
void TestOne(std::span<const uint8_t> input) {
  if (input.size() < 4) return;
  const PictureCheck small = [](const TensorSpec& spec) {
    return spec.shape[1] * spec.shape[2] <= kMostPixels ? absl::OkStatus() : Invalid("too large");
  };
  const ImageRecipe recipe{.fit = static_cast<ImageRecipe::Fit>(input[0] % 3),
                           .size = {1 + input[1], 1 + input[2]},
                           .box = {input[3], input[3]}};
  const absl::StatusOr<Tensor> image =
      DecodeImage(Bytes(std::as_bytes(input.subspan(4)), nullptr), small,
                  std::bind_front(&ImageRecipe::ColumnsUsed, &recipe));
  if (!image.ok()) return;
  const Shape& shape = image->spec.shape;
  Require(small(image->spec).ok() && image->spec.elements() > 0, "the limit holds");
  Require(image->spec.bytes() == static_cast<int64_t>(image->bytes.size()), "bytes fill it");

  const ImageRecipe::Size scaled = recipe.Scaled({shape[1], shape[2]});
  ImageWindow down{scaled.height, recipe.OffsetOf(scaled.height, recipe.size.height),
                   recipe.size.height};
  ImageWindow across{scaled.width, recipe.OffsetOf(scaled.width, recipe.size.width),
                     recipe.size.width};
  const Sheet sheet(*image, static_cast<ImageFilter>(input[0] / 3 % 3), down, across);
  std::vector<int32_t> words(sheet.words());
  sheet.Write(/*grey=*/input[0] > 127, words.data());
  FitHeader header{};
  std::memcpy(&header, words.data(), sizeof(header));
  if (sheet.transposed()) std::swap(down, across);
  CheckAxis(words, header.down, header.rows, down.length);
  CheckAxis(words, header.across, header.pitch, across.length);
}

}  // namespace opserve::fuzz
