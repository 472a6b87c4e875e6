#include "formats/image_recipe.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/str_join.h"
#include "core/status_macros.h"

namespace opserve {
namespace {

using Size = ImageRecipe::Size;

Size BoxOf(const ImageRecipe& recipe) {
  if (recipe.box.height > 0) return recipe.box;
  const auto side = [&](int64_t length) {
    return static_cast<int64_t>(static_cast<double>(length) / recipe.crop_share);
  };
  return {side(recipe.size.height), side(recipe.size.width)};
}

std::string TextOf(Size size) {
  const auto side = [](int64_t length) { return length > 0 ? absl::StrCat(length) : "any"; };
  return absl::StrCat(side(size.width), "x", side(size.height));
}

}  // namespace

double ImageRecipe::ValueOf(int level, size_t channel) const {
  const auto of_channel = [&](const std::vector<double>& values, double otherwise) {
    return values.empty() ? otherwise : values[channel % values.size()];
  };
  return (level * white.value_or(1) / 255 - of_channel(mean, 0)) / of_channel(deviation, 1);
}

// Each rounding is that of the library whose models use the fit.
Size ImageRecipe::Scaled(Size image) const {
  const Size to = BoxOf(*this);
  if (to.height == 0 && to.width == 0) return image;
  const bool both = to.height > 0 && to.width > 0;
  if (fit == Fit::kStretch && both) return to;
  const auto times = [&](double factor) {
    const auto side = [&](int64_t length) {
      return std::max<int64_t>(std::llrint(static_cast<double>(length) * factor), 1);
    };
    return Size{side(image.height), side(image.width)};
  };
  const auto ratio = [](int64_t a, int64_t b) {
    return static_cast<double>(a) / static_cast<double>(b);
  };
  if (fit == Fit::kLetterbox && both) {
    return times(std::min(ratio(to.height, image.height), ratio(to.width, image.width)));
  }
  const Size covering{std::max({to.height, image.height * to.width / image.width, int64_t{1}}),
                      std::max({to.width, image.width * to.height / image.height, int64_t{1}})};
  if (longest_side == 0 || std::max(covering.height, covering.width) <= longest_side)
    return covering;
  return times(ratio(longest_side, std::max(image.height, image.width)));
}

int64_t ImageRecipe::OffsetOf(int64_t scaled, int64_t length) const {
  if (scaled < length || centre_rounds_down) return (scaled - length) / 2;
  return std::llrint(0.5 * static_cast<double>(scaled - length));
}

std::pair<int64_t, int64_t> ImageRecipe::ColumnsUsed(int64_t height, int64_t width) const {
  constexpr int64_t kWidestFilter = 4;  // Its radius, and one for rounding.
  const int64_t scaled = Scaled({height, width}).width;
  if (size.width == 0 || size.width >= scaled) return {0, width};
  const double scale = static_cast<double>(width) / static_cast<double>(scaled);
  const double radius = kWidestFilter * std::max(scale, 1.0);
  const double left = static_cast<double>(OffsetOf(scaled, size.width)) * scale;
  const double right = left + static_cast<double>(size.width) * scale;
  return {std::max<int64_t>(std::llrint(left - radius), 0),
          std::min<int64_t>(std::llrint(right + radius), width)};
}

absl::Status CheckRecipe(const ImageRecipe& recipe, int64_t channels) {
  constexpr int64_t kLongestSide = 1 << 16;
  for (const int64_t side : {recipe.size.height, recipe.size.width, recipe.box.height,
                             recipe.box.width, recipe.longest_side}) {
    if (side < 0 || side > kLongestSide)
      return Invalid("a side of ", side, " pixels is out of range");
  }
  if (!(recipe.crop_share >= 0.01 && recipe.crop_share <= 2)) {
    return Invalid("crop_pct is ", recipe.crop_share, ", which is out of range");
  }
  if (recipe.fill < 0 || recipe.fill > 255) return Invalid("fill must be from 0 to 255");
  for (const int64_t count : {std::ssize(recipe.mean), std::ssize(recipe.deviation)}) {
    if (count <= 1 || count == channels) continue;
    return Invalid("the mean and the deviation each take one number, or one for each of the ",
                   channels, " channels, not ", count);
  }
  for (int64_t channel = 0; channel < channels; ++channel) {
    if (std::isfinite(recipe.ValueOf(0, channel) + recipe.ValueOf(255, channel))) continue;
    return Invalid("the mean must be finite, and the deviation not zero");
  }
  return absl::OkStatus();
}

std::string ToString(const ImageRecipe& recipe) {
  constexpr std::array kFits{"scaled to cover ", "letterboxed in ", "stretched to "};
  constexpr std::array kFilters{"bilinear", "bicubic", "Lanczos"};
  const Size box = BoxOf(recipe);
  std::string text = "at its own size";
  if (box.height + box.width > 0) {
    text = absl::StrCat(kFits[static_cast<int>(recipe.fit)], TextOf(box), " (",
                        kFilters[static_cast<int>(recipe.filter)], ")");
  }
  if (recipe.longest_side > 0) absl::StrAppend(&text, ", no side over ", recipe.longest_side);
  if (recipe.size.height + recipe.size.width > 0 &&
      (recipe.fit == ImageRecipe::Fit::kCrop || TextOf(box) != TextOf(recipe.size))) {
    absl::StrAppend(&text, ", centre ", TextOf(recipe.size));
  }
  if (recipe.bgr) text += ", BGR";
  if (!recipe.normalises()) return text + ", levels over the type's whole range";
  absl::StrAppend(&text, ", levels from 0 to ", recipe.white.value_or(1));
  if (!recipe.mean.empty()) absl::StrAppend(&text, ", mean ", absl::StrJoin(recipe.mean, " "));
  if (!recipe.deviation.empty()) {
    absl::StrAppend(&text, ", deviation ", absl::StrJoin(recipe.deviation, " "));
  }
  return text;
}

}  // namespace opserve
