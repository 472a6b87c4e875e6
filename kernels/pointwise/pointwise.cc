#include "kernels/pointwise/pointwise.h"

#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/pointwise/params.h"

namespace opserve {
namespace {

absl::StatusOr<Picture> PixelsOf(const Shape& x, Layout layout) {
  if (x.size() == 2) return Picture{x[0], x[1]};
  if (x.size() == 3 || x.size() == 4) return PictureOf(x, layout);
  return Invalid("x ", ToString(x), " has rank ", x.size(), "; it must have rank 4 (", Name(layout),
                 "), 3 with no batch axis, or 2 for [N,C]");
}

// The largest tile for each item that still gives every compute unit work.
std::pair<int, int> GpuTile(const PointwiseParams& p, int side, DType type, int compute_units) {
  if (type == DType::kF64) return {4, 4};
  const auto groups = [&](int64_t pixels, int64_t filters) {
    return CeilDiv(p.pixels, pixels * side) * CeilDiv(p.c.filters, filters * side);
  };
  const bool fills_wide = RoundUp(p.c.filters, 8L * side) == RoundUp(p.c.filters, 4L * side);
  if (fills_wide && groups(8, 8) >= 4L * compute_units) return {8, 8};
  return groups(8, 4) >= 2L * compute_units ? std::pair(8, 4) : std::pair(4, 4);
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
                                         const DeviceTraits& device) {
  const TensorSpec& x = tensors.x;
  RETURN_IF_ERROR(CheckArithmetic(x.dtype, device));
  ASSIGN_OR_RETURN(const Picture picture, PixelsOf(x.shape, options.layout));
  const int64_t filters = tensors.weights.shape[0];
  PointwiseParams params{};
  params.c = ConvolutionParamsOf(tensors, y, filters, options.activation);
  params.pixels = jobs * picture.batch * picture.height * picture.width;
  params.channels = picture.channels;
  params.plane = DivisorOf(picture.height * picture.width);

  const int side = IsCpu(device) ? 1 : device.max_group_size >= 256 ? 16 : 8;
  if (side * side > device.max_group_size) {
    return absl::UnimplementedError("this device's work-groups are smaller than 64 items");
  }
  ProgramBuilder program(
      IsCpu(device) ? "pointwise/pointwise_cpu.cl" : "pointwise/pointwise_gpu.cl", device,
      side * side,
      std::max({x.elements() * jobs, y.elements() * jobs, tensors.weights.elements()}));
  program.DefineType("X", x.dtype).DefineType("W", tensors.weights.dtype).Define("SIDE", side);
  program.Define("NHWC", options.layout == Layout::kNhwc || x.rank() == 2);
  program.Define("INTEGER_SUMS", x.quantized());

  std::string kernel = "pointwise";
  int64_t pixel_tile = CPU_PIXELS;
  params.filter_tile = RoundUp(CeilDiv(filters, CeilDiv(filters, CPU_FILTERS)), 24);
  int64_t items_per_tile = program.group_size();
  if (x.quantized() && params.channels > MAX_NARROW_CHANNELS) {
    kernel = "pointwise_long";
    pixel_tile = params.filter_tile = items_per_tile = 1;
  } else if (!IsCpu(device)) {
    const auto [pixels, outputs] = GpuTile(params, side, x.dtype, device.compute_units);
    kernel = absl::StrCat("pointwise_", pixels, "x", outputs);
    pixel_tile = int64_t{pixels} * side;
    params.filter_tile = int64_t{outputs} * side;
  }
  params.filter_tiles = DivisorOf(CeilDiv(filters, params.filter_tile));

  LaunchPlan plan;
  const std::vector<BufferRef> buffers = ConvolutionBuffers(tensors, y, filters, plan);
  const int64_t tiles = CeilDiv(params.pixels, pixel_tile) * params.filter_tiles.value;
  plan.launches.push_back(program.Call(kernel, buffers, params, tiles * items_per_tile));
  return plan;
}

}  // namespace opserve
