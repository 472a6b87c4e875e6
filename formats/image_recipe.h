// How an image becomes the input of a model. docs/images.md describes it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "opserve/tensor_spec.h"

namespace opserve {

struct ImageRecipe {
  enum class Fit { kCrop, kLetterbox, kStretch };
  enum class Filter { kBilinear, kBicubic, kLanczos };
  // A side of 0 is not given.
  struct Size {
    int64_t height = 0;
    int64_t width = 0;
  };

  std::string source = {};  // The file that gives it. Empty if it is assumed.

  // The image is scaled to cover `box`, to lie in it or to fill it, and the input takes `size` from
  // its centre. Without a box, that is `size` divided by `crop_share`.
  Fit fit = Fit::kCrop;
  Size size = {};
  Size box = {};
  double crop_share = 1;
  int64_t longest_side = 0;
  bool centre_rounds_down = false;  // As transformers does. torchvision rounds to even.
  Filter filter = Filter::kBilinear;
  int fill = 114;

  std::optional<Layout> layout = {};
  bool bgr = false;
  // Levels become (level / 255 * white - mean) / deviation. With none of them, an integer input
  // gets its whole range.
  std::optional<double> white = {};
  std::vector<double> mean = {};
  std::vector<double> deviation = {};

  bool normalises() const { return white || !mean.empty() || !deviation.empty(); }
  // The number for a level of one channel.
  double ValueOf(int level, size_t channel) const;
  // The size to which an image is scaled.
  Size Scaled(Size image) const;
  // Where a side of the input starts in that side of the scaled image.
  int64_t OffsetOf(int64_t scaled, int64_t length) const;
  // The first column of an image that can affect the input, and the end of those.
  std::pair<int64_t, int64_t> ColumnsUsed(int64_t height, int64_t width) const;
};

absl::Status CheckRecipe(const ImageRecipe& recipe, int64_t channels);

// Like "scaled to cover 235x235 (bicubic), centre 224x224, RGB 0 to 1, mean 0.5, deviation 0.5".
std::string ToString(const ImageRecipe& recipe);

}  // namespace opserve
