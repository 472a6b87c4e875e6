#include "kernels/convolution/window_checks.h"

#include <algorithm>

#include "absl/numeric/int128.h"
#include "core/status_macros.h"
#include "kernels/common/checks.h"

namespace opserve {

absl::Status CheckWindowOptions(const WindowOptions& options) {
  RETURN_IF_ERROR(CheckList("stride", options.stride, 2, 1, "height, width"));
  RETURN_IF_ERROR(CheckList("dilation", options.dilation, 2, 1, "height, width"));
  RETURN_IF_ERROR(CheckList("pad", options.pad, 4, 0, "top, bottom, left, right"));
  if (options.auto_pad != AutoPad::kNone && options.pad != Shape(4, 0)) {
    return Invalid("auto_pad ", Name(options.auto_pad), " excludes pad ", ToString(options.pad));
  }
  if (options.auto_pad != AutoPad::kNone && options.ceil_mode) {
    return Invalid("auto_pad ", Name(options.auto_pad), " excludes ceil_mode");
  }
  if (options.pad_mode == PadMode::kSymmetric || options.pad_mode == PadMode::kWrap) {
    return Invalid("pad_mode is ", Name(options.pad_mode),
                   "; it must be constant, edge or reflect");
  }
  return absl::OkStatus();
}

absl::StatusOr<WindowPlacement> PlaceWindow(const WindowOptions& options, size_t side,
                                            int64_t x_length, int64_t taps) {
  const absl::string_view unit = side == 0 ? " rows" : " columns";
  const int64_t stride = options.stride[side];
  const int64_t dilation = options.dilation[side];
  const absl::int128 span = absl::int128(taps - 1) * dilation + 1;
  absl::int128 before = options.pad[2 * side];
  absl::int128 padded = before + x_length + options.pad[2 * side + 1];
  if (options.auto_pad != AutoPad::kNone) {
    if (x_length == 0) return WindowPlacement{};
    const absl::int128 last_start = (x_length - 1) / stride * stride;
    padded = std::max<absl::int128>(last_start + span, x_length);
    before = (padded - x_length + (options.auto_pad == AutoPad::kSameLower ? 1 : 0)) / 2;
  }
  const absl::int128 steps = (padded - span + (options.ceil_mode ? stride - 1 : 0)) / stride;
  constexpr int64_t kMaxReach = int64_t{1} << 58;
  if (std::max({span, padded, steps * stride}) > kMaxReach) {
    return Invalid("pad, stride and dilation reach over too many", unit, ": the size overflows");
  }
  if (span > padded) {
    return Invalid("the window of the weights spans ", static_cast<int64_t>(span), unit,
                   " (with dilation ", dilation, "), more than the ", static_cast<int64_t>(padded),
                   " of x (", Name(options.layout), ") with its pad");
  }
  if (x_length == 0 && options.pad_mode != PadMode::kConstant) {
    return Invalid("x has no", unit, " for pad_mode ", Name(options.pad_mode), " to repeat");
  }
  return WindowPlacement{static_cast<int64_t>(steps) + 1, static_cast<int64_t>(before)};
}

}  // namespace opserve
