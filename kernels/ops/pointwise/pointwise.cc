#include "kernels/ops/pointwise/pointwise.h"

#include "core/status_macros.h"
#include "kernels/common/checks.h"

namespace opserve {
namespace {

absl::StatusOr<Picture> PixelsOf(const Shape& x, Layout layout) {
  if (x.size() == 2) return Picture{x[0], x[1]};
  if (x.size() == 3 || x.size() == 4) return PictureOf(x, layout);
  return Invalid("x ", ToString(x), " has rank ", x.size(), "; it must have rank 4 (", Name(layout),
                 "), 3 with no batch axis, or 2 for [N,C]");
}

}  // namespace

absl::StatusOr<TensorSpec> PointwiseOutput(const Convolution& tensors,
                                           const PointwiseConvOptions& options) {
  const TensorSpec& x = tensors.x;
  const Shape& weights = tensors.weights.shape;
  ASSIGN_OR_RETURN(Picture picture, PixelsOf(x.shape, options.layout));
  if (weights.size() != 2 || weights[1] != picture.channels) {
    return Invalid(tensors.prefix, "weights ", ToString(weights), " must be [filters,",
                   picture.channels, "], for the ", picture.channels, " channels of ",
                   tensors.prefix.empty() ? "x " : "the depthwise result ", ToString(x.shape),
                   x.rank() == 2 ? "" : absl::StrCat(" (layout ", Name(options.layout), ")"));
  }
  picture.channels = weights[0];
  Shape shape = x.rank() == 2 ? Shape{picture.batch, picture.channels}
                              : ShapeOf(picture, options.layout, x.rank());
  return ConvolutionOutput(tensors, 0, std::move(shape), options.y_scale, options.y_zero_point);
}

absl::StatusOr<LaunchPlan> PlanPointwise(const Convolution& tensors, const TensorSpec& y,
                                         const PointwiseConvOptions& options, int64_t jobs,
                                         const DeviceTraits& device,
                                         const ProductEpilogue& epilogue) {
  const TensorSpec& x = tensors.x;
  const Layout layout = x.rank() == 2 ? Layout::kNhwc : options.layout;
  const TiledProduct product{.name = "pointwise",
                             .tensors = tensors,
                             .y = y,
                             .layout = layout,
                             .activation = options.activation,
                             .jobs = jobs,
                             .epilogue = epilogue};
  LaunchPlan plan;
  ASSIGN_OR_RETURN(ProductLaunch launch, PlanProduct(product, device, plan));
  ProductParams& params = launch.params;
  if (x.quantized() && params.channels > MAX_NARROW_CHANNELS) {
    launch.kernel = "pointwise_long";
    launch.items = params.pixels * params.c.filters;
    params.filter_tile = 1;
    params.filter_tiles = DivisorOf(params.c.filters);
  }
  if (IsCpu(device)) launch.program.DefineLanes(device, x.dtype);
  // Its vectors need planes that fill them.
  if (params.channels > 0 && std::max(params.channels, params.c.filters) <= FEW_CHANNELS &&
      (layout == Layout::kNhwc || params.plane.value >= 16)) {
    launch.kernel = "pointwise_few";
    launch.items =
        IsCpu(device) ? CeilDiv(params.pixels, FEW_RUN) : CeilDiv(params.pixels, FEW_TURNS);
  }
  plan.launches.push_back(launch.program.Call(launch.kernel, launch.buffers, params, launch.items));
  return plan;
}

}  // namespace opserve
