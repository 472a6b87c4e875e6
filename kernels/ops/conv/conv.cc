#include "kernels/ops/conv/conv.h"

#include "core/status_macros.h"
#include "kernels/ops/conv/params.h"

namespace opserve {
namespace {

absl::StatusOr<Picture> ConvFiltersOf(const Convolution& tensors, const Picture& input,
                                      const ConvOptions& options) {
  const WeightsLayout layout = ConvWeightsLayout(options);
  if (layout == WeightsLayout::k1hwo) {
    return Invalid("weights_layout is 1hwo; it must be oihw or ohwi");
  }
  const bool oihw = layout == WeightsLayout::kOihw;
  const Shape& shape = tensors.weights.shape;
  const auto weights = [&] {
    return absl::StrCat("weights ", ToString(shape), " (", Name(layout), ")");
  };
  const auto channels = [&] {
    return absl::StrCat("the ", input.channels, " channels of x ", ToString(tensors.x.shape), " (",
                        Name(options.layout), ")");
  };
  if (shape.size() != 4) {
    return Invalid(
        weights(), " must be ",
        oihw ? "[filters,channels/groups,height,width]" : "[filters,height,width,channels/groups]");
  }
  ASSIGN_OR_RETURN(const Picture filters, PictureOf(shape, oihw ? Layout::kNchw : Layout::kNhwc));
  const int64_t groups = options.groups;
  if (groups < 1) return Invalid("groups is ", groups, "; it must be at least 1");
  if (input.channels % groups != 0) {
    return Invalid("groups is ", groups, ", which does not divide ", channels());
  }
  if (filters.channels != input.channels / groups) {
    return Invalid(weights(), " read ", filters.channels, " channels, but with groups ", groups,
                   " they must read ", input.channels / groups, " of ", channels(),
                   ". Check layout, weights_layout and groups.");
  }
  if (filters.batch % groups != 0) {
    return Invalid("groups is ", groups, ", which does not divide the ", filters.batch,
                   " filters of ", weights());
  }
  if (filters.height == 0 || filters.width == 0) {
    return Invalid(weights(), " have a window of 0 taps; it must have at least 1");
  }
  const int64_t terms = filters.batch == 0 ? 0 : tensors.weights.elements() / filters.batch;
  if (tensors.x.quantized() && terms > MAX_NARROW_CHANNELS) {
    return Invalid(weights(), " give each sum ", terms,
                   " products; with a quantized x it may have at most ", MAX_NARROW_CHANNELS,
                   ", or it could overflow 32 bits");
  }
  return filters;
}

}  // namespace

absl::StatusOr<DenseConv> CheckConv(const Convolution& tensors, const ConvOptions& options) {
  const WindowOptions window = WindowOptionsOf(options);
  RETURN_IF_ERROR(CheckWindowOptions(window));
  DenseConv conv;
  ASSIGN_OR_RETURN(conv.input, PictureOf(tensors.x.shape, options.layout));
  ASSIGN_OR_RETURN(conv.filters, ConvFiltersOf(tensors, conv.input, options));
  ASSIGN_OR_RETURN(conv.window[0], PlaceWindow(window, 0, conv.input.height, conv.filters.height));
  ASSIGN_OR_RETURN(conv.window[1], PlaceWindow(window, 1, conv.input.width, conv.filters.width));
  const Picture output{conv.input.batch, conv.filters.batch, conv.window[0].y_length,
                       conv.window[1].y_length};
  ASSIGN_OR_RETURN(conv.y,
                   ConvolutionOutput(tensors, 0, ShapeOf(output, options.layout, tensors.x.rank()),
                                     options.y_scale, options.y_zero_point));
  return conv;
}

}  // namespace opserve
