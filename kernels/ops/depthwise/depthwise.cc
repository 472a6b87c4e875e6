#include "kernels/ops/depthwise/depthwise.h"

#include "core/status_macros.h"
#include "kernels/convolution/window_checks.h"

namespace opserve {
namespace {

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

// Sets all but the taps of the rows (side 0) or the columns (side 1).
absl::Status PlaceDepthwiseAxis(const WindowOptions& window, size_t side, int64_t x_length,
                                WindowAxis& axis) {
  ASSIGN_OR_RETURN(const WindowPlacement placed, PlaceWindow(window, side, x_length, axis.taps));
  axis.x_length = x_length;
  axis.y_length = placed.y_length;
  axis.stride = window.stride[side];
  axis.dilation = window.dilation[side];
  axis.before = placed.before;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Depthwise> CheckDepthwise(const Convolution& tensors,
                                         const DepthwiseConvOptions& options) {
  const WindowOptions window = WindowOptionsOf(options);
  RETURN_IF_ERROR(CheckWindowOptions(window));
  if (options.weights_layout == WeightsLayout::kOhwi) {
    return Invalid("weights_layout is ohwi; it must be oihw or 1hwo");
  }
  Depthwise conv;
  ASSIGN_OR_RETURN(conv.input, PictureOf(tensors.x.shape, options.layout));
  conv.weights_layout = options.weights_layout.value_or(UsualWeightsLayout(options.layout));
  RETURN_IF_ERROR(ReadWeights(tensors, options.layout, conv));
  RETURN_IF_ERROR(PlaceDepthwiseAxis(window, 0, conv.input.height, conv.rows));
  RETURN_IF_ERROR(PlaceDepthwiseAxis(window, 1, conv.input.width, conv.columns));

  const Picture output{conv.input.batch, conv.filters, conv.rows.y_length, conv.columns.y_length};
  const int filter_axis =
      conv.weights_layout == WeightsLayout::kOihw ? 0 : tensors.weights.rank() - 1;
  ASSIGN_OR_RETURN(conv.y, ConvolutionOutput(tensors, filter_axis,
                                             ShapeOf(output, options.layout, tensors.x.rank()),
                                             options.y_scale, options.y_zero_point));
  return conv;
}

}  // namespace opserve
