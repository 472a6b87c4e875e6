#include "client/cli/fit_picture.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/status_macros.h"

namespace opserve::cli {
namespace {

constexpr int64_t kMaxChannels = 4;

// The picture that a model's input holds.
struct Frame {
  Layout layout;
  int64_t height;
  int64_t width;
  int64_t channels;
};

// A side that the model leaves open follows from the picture, [1, height, width, channels].
absl::StatusOr<Frame> FrameOf(const ModelInfo::Port& input, const Shape& picture) {
  const TensorSpec& spec = input.spec;
  const absl::Status unfit = Invalid("the input \"", input.name, "\" is ", ToString(spec),
                                     ", which a picture cannot be fitted to; give a .npy file");
  const bool one_sample = spec.rank() == 3 || (spec.rank() == 4 && std::abs(spec.shape[0]) == 1);
  const bool pixel_type = IsFloat(spec.dtype) || (IsInteger(spec.dtype) && SizeOf(spec.dtype) <= 2);
  if (!one_sample || !pixel_type) return unfit;

  const std::span<const int64_t> axes = std::span(spec.shape).last(3);
  const bool channels_last = axes[2] >= 1 && axes[2] <= kMaxChannels;
  const Layout layout = input.layout.value_or(channels_last ? Layout::kNhwc : Layout::kNchw);
  Frame frame = layout == Layout::kNhwc ? Frame{layout, axes[0], axes[1], axes[2]}
                                        : Frame{layout, axes[1], axes[2], axes[0]};
  if (std::ranges::count(axes, 0) > 0 || std::ranges::max(axes) > INT32_MAX ||
      frame.channels > kMaxChannels) {
    return unfit;
  }
  if (frame.channels < 0) frame.channels = picture[3];
  if (frame.height < 0 && frame.width < 0) frame.width = picture[2];
  if (frame.height < 0) frame.height = std::max<int64_t>(frame.width * picture[1] / picture[2], 1);
  if (frame.width < 0) frame.width = std::max<int64_t>(frame.height * picture[2] / picture[1], 1);
  return frame;
}

// Sizes and offsets round as in torchvision's Resize and CenterCrop.
Expr CoverAndCrop(const Expr& picture, int64_t height, int64_t width, const Frame& frame) {
  const int64_t new_height = std::max(frame.height, height * frame.width / width);
  const int64_t new_width = std::max(frame.width, width * frame.height / height);
  const int64_t top = std::lrint(0.5 * static_cast<double>(new_height - frame.height));
  const int64_t left = std::lrint(0.5 * static_cast<double>(new_width - frame.width));
  return picture
      .Resize({.size = {new_height, new_width}, .layout = Layout::kNhwc, .antialias = true})
      .Pad({.before = {0, -top, -left, 0},
            .after = {0, top + frame.height - new_height, left + frame.width - new_width, 0}});
}

// One pointwise convolution changes both the channels and the range of values. Alpha is dropped, or
// made opaque; grey is repeated, or mixed as in ITU-R BT.601.
Expr Recolour(const Expr& picture, int64_t from, DType from_type, int64_t to, DType to_type,
              const Colours& colours) {
  constexpr std::array kLuma{0.299F, 0.587F, 0.114F};
  const float black = IsFloat(to_type) ? 0 : static_cast<float>(MinOf(to_type));
  const float white = IsFloat(to_type) ? colours.white : static_cast<float>(MaxOf(to_type));
  const float gain = (white - black) / static_cast<float>(MaxOf(from_type));
  const auto has_alpha = [](int64_t channels) { return channels % 2 == 0; };
  const auto is_grey = [](int64_t channels) { return channels <= 2; };

  std::vector<float> weights(to * from);
  std::vector<float> bias(to, black);
  for (int64_t channel = 0; channel < to; ++channel) {
    float* const row = &weights[channel * from];
    if (has_alpha(to) && channel == to - 1) {
      if (has_alpha(from)) row[from - 1] = gain;
      if (!has_alpha(from)) bias[channel] = white;
    } else if (is_grey(to) && !is_grey(from)) {
      std::ranges::transform(kLuma, row, [&](float share) { return gain * share; });
    } else {
      row[is_grey(from) ? 0 : colours.bgr ? 2 - channel : channel] = gain;
    }
    const float deviation = colours.deviation[channel % colours.deviation.size()];
    bias[channel] = (bias[channel] - colours.mean[channel % colours.mean.size()]) / deviation;
    for (float& weight : std::span(row, from)) weight /= deviation;
  }
  return picture.PointwiseConv(Tensor::Of({to, from}, std::move(weights)),
                               Tensor::Of({to}, std::move(bias)), {.layout = Layout::kNhwc});
}

}  // namespace

absl::StatusOr<Tensor> FitPicture(const Client& client, const Tensor& picture,
                                  const ModelInfo::Port& input, const Colours& colours) {
  const Shape& shape = picture.spec.shape;
  ASSIGN_OR_RETURN(const Frame frame, FrameOf(input, shape));
  const DType type = input.spec.dtype;
  for (const int64_t count : {std::ssize(colours.mean), std::ssize(colours.deviation)}) {
    if (count != 1 && count != frame.channels) {
      return Invalid("--mean and --std each take one value, or one for each of the ",
                     frame.channels, " channels, not ", count);
    }
  }

  Expr fitted = picture;
  // Resize takes u8 as it is, which saves making a large photo four times larger.
  if (picture.spec.dtype != DType::kU8) fitted = fitted.Convert({.y_dtype = DType::kF32});
  if (shape[1] != frame.height || shape[2] != frame.width) {
    fitted = CoverAndCrop(fitted, shape[1], shape[2], frame);
  }
  if (picture.spec.dtype != DType::kU8 || type != DType::kU8 || shape[3] != frame.channels ||
      colours.bgr) {
    fitted = Recolour(fitted.Convert({.y_dtype = DType::kF32}), shape[3], picture.spec.dtype,
                      frame.channels, type, colours)
                 .Convert({.y_dtype = type,
                           .rounding =
                               IsFloat(type) ? ConvertOptions().rounding : Rounding::kNearestEven});
  }
  Shape wanted{frame.height, frame.width, frame.channels};
  if (frame.layout == Layout::kNchw) {
    fitted = fitted.Transpose({.perm = {0, 3, 1, 2}});
    wanted = {frame.channels, frame.height, frame.width};
  }
  if (input.spec.rank() == 4) wanted.insert(wanted.begin(), 1);
  ASSIGN_OR_RETURN(const Response response, client.Run(fitted.Reshape({wanted}).ToRequest()));
  return response.outputs.front().tensor;
}

}  // namespace opserve::cli
