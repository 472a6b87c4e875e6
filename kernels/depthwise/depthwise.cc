#include "kernels/depthwise/depthwise.h"

#include "absl/numeric/int128.h"
#include "core/status_macros.h"

namespace opserve {
namespace {

absl::Status CheckAttributes(const DepthwiseConvOptions& options) {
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

// Sets the filters and the taps.
absl::Status ReadWeights(const Convolution& tensors, Layout layout, Depthwise& conv) {
  const bool oihw = conv.weights_layout == WeightsLayout::kOihw;
  const std::string weights = absl::StrCat("weights ", ToString(tensors.weights.shape), " (",
                                           Name(conv.weights_layout), ")");
  Shape shape = tensors.weights.shape;
  if (shape.size() == 4 && shape[oihw ? 1 : 0] == 1) shape.erase(shape.begin() + (oihw ? 1 : 0));
  if (shape.size() != 3) {
    return Invalid(weights, " must be ",
                   oihw ? "[filters,1,height,width]" : "[1,height,width,filters]",
                   ", with or without the 1. If they are ", oihw ? "1hwo" : "oihw",
                   ", set weights_layout or layout.");
  }
  conv.filters = shape[oihw ? 0 : 2];
  conv.rows.taps = shape[oihw ? 1 : 0];
  conv.columns.taps = shape[oihw ? 2 : 1];
  const int64_t channels = conv.input.channels;
  if (channels == 0 ? conv.filters != 0 : conv.filters == 0 || conv.filters % channels != 0) {
    return Invalid(weights, " hold ", conv.filters, " filters, not a multiple of the ", channels,
                   " channels of x ", ToString(tensors.x.shape), " (", Name(layout), "). Is x ",
                   layout == Layout::kNchw ? "nhwc" : "nchw", "? Set layout.");
  }
  const int64_t taps = conv.rows.taps * conv.columns.taps;
  if (taps < 1 || taps > MAX_TAPS) {
    return Invalid(weights, " have a window of ", taps, " taps; it must have 1 to ", MAX_TAPS);
  }
  return absl::OkStatus();
}

// Sets the border and the output's length on axis 0 (rows) or 1 (columns).
absl::Status PlaceWindow(const DepthwiseConvOptions& options, size_t index, WindowAxis& axis) {
  const absl::string_view unit = index == 0 ? " rows" : " columns";
  axis.stride = options.stride[index];
  axis.dilation = options.dilation[index];
  const absl::int128 span = absl::int128(axis.taps - 1) * axis.dilation + 1;
  absl::int128 before = options.pad[2 * index];
  absl::int128 padded = before + axis.x_length + options.pad[2 * index + 1];
  if (options.auto_pad != AutoPad::kNone) {
    if (axis.x_length == 0) return absl::OkStatus();
    const absl::int128 last_start = (axis.x_length - 1) / axis.stride * axis.stride;
    padded = std::max<absl::int128>(last_start + span, axis.x_length);
    before = (padded - axis.x_length + (options.auto_pad == AutoPad::kSameLower ? 1 : 0)) / 2;
  }
  const absl::int128 steps =
      (padded - span + (options.ceil_mode ? axis.stride - 1 : 0)) / axis.stride;
  constexpr int64_t kMaxReach = int64_t{1} << 58;
  if (std::max({span, padded, steps * axis.stride}) > kMaxReach) {
    return Invalid("pad, stride and dilation reach over too many", unit, ": the size overflows");
  }
  if (span > padded) {
    return Invalid("the window of the weights spans ", static_cast<int64_t>(span), unit,
                   " (with dilation ", axis.dilation, "), more than the ",
                   static_cast<int64_t>(padded), " of x (", Name(options.layout), ") with its pad");
  }
  if (axis.x_length == 0 && options.pad_mode != PadMode::kConstant) {
    return Invalid("x has no", unit, " for pad_mode ", Name(options.pad_mode), " to repeat");
  }
  axis.before = static_cast<int64_t>(before);
  axis.y_length = static_cast<int64_t>(steps) + 1;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Depthwise> CheckDepthwise(const Convolution& tensors,
                                         const DepthwiseConvOptions& options) {
  RETURN_IF_ERROR(CheckAttributes(options));
  Depthwise conv;
  ASSIGN_OR_RETURN(conv.input, PictureOf(tensors.x.shape, options.layout));
  conv.weights_layout = options.weights_layout.value_or(
      options.layout == Layout::kNchw ? WeightsLayout::kOihw : WeightsLayout::k1hwo);
  RETURN_IF_ERROR(ReadWeights(tensors, options.layout, conv));
  conv.rows.x_length = conv.input.height;
  conv.columns.x_length = conv.input.width;
  RETURN_IF_ERROR(PlaceWindow(options, 0, conv.rows));
  RETURN_IF_ERROR(PlaceWindow(options, 1, conv.columns));

  const Picture output{conv.input.batch, conv.filters, conv.rows.y_length, conv.columns.y_length};
  const int filter_axis =
      conv.weights_layout == WeightsLayout::kOihw ? 0 : tensors.weights.rank() - 1;
  ASSIGN_OR_RETURN(conv.y, ConvolutionOutput(tensors, filter_axis,
                                             ShapeOf(output, options.layout, tensors.x.rank()),
                                             options.y_scale, options.y_zero_point));
  return conv;
}

}  // namespace opserve
