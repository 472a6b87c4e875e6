#include "kernels/convolution/tiled_product.h"

#include "core/status_macros.h"
#include "kernels/common/checks.h"

namespace opserve {
namespace {

// All but the tiles.
ProductParams ProductParamsOf(const TiledProduct& product) {
  const TensorSpec& y = product.y;
  const int64_t filters = product.tensors.weights.shape[0];
  const int64_t pixels = y.elements() / filters;
  const auto [least, most] = ClampOf(product.epilogue.step.activation);
  ProductParams params{};
  params.c = ConvolutionParamsOf(product.tensors, y, filters, product.activation);
  params.pixels = product.jobs * pixels;
  params.channels = product.tensors.weights.elements() / filters;
  params.plane = DivisorOf(y.rank() == 3 ? pixels : pixels / y.shape[0]);
  params.epilogue = {product.epilogue.step.kind == Epilogue::Kind::kMul, least, most};
  return params;
}

ProgramBuilder ProductProgramOf(const TiledProduct& product, int side, const DeviceTraits& device) {
  const TensorSpec& x = product.tensors.x;
  const TensorSpec& weights = product.tensors.weights;
  ProgramBuilder program(
      absl::StrCat("ops/", product.name, "/", product.name, IsCpu(device) ? "_cpu.cl" : "_gpu.cl"),
      device, side * side,
      std::max({x.elements() * product.jobs, product.y.elements() * product.jobs,
                weights.elements(), product.reach}));
  program.DefineType("X", x.dtype).DefineType("W", weights.dtype).Define("SIDE", side);
  program.Define("NHWC", product.layout == Layout::kNhwc);
  program.Define("INTEGER_SUMS", x.quantized());
  program.Define("EPILOGUE", static_cast<bool>(product.epilogue.step));
  return program;
}

// The largest tile for each item that still gives every compute unit work.
std::pair<int, int> ProductGpuTile(const TiledProduct& product, const ProductParams& p, int side,
                                   int compute_units) {
  if (product.y.dtype == DType::kF64 || side < 8) return {4, 4};
  const int64_t group_filters = p.c.filters / product.filter_groups;
  const auto groups = [&](int64_t pixels, int64_t filters) {
    return CeilDiv(p.pixels, pixels * side) * CeilDiv(group_filters, filters * side) *
           product.filter_groups;
  };
  const bool fills_wide = RoundUp(group_filters, 8L * side) == RoundUp(group_filters, 4L * side);
  if (fills_wide && groups(8, 8) >= 4L * compute_units) return {8, 8};
  return groups(8, 4) >= 2L * compute_units ? std::pair(8, 4) : std::pair(4, 4);
}

}  // namespace

absl::StatusOr<ProductLaunch> PlanProduct(const TiledProduct& product, const DeviceTraits& device,
                                          LaunchPlan& plan) {
  RETURN_IF_ERROR(CheckArithmetic(product.y.dtype, device));
  RETURN_IF_ERROR(CheckGroupLimit(device));
  const int most = device.max_group_size;
  const int side = IsCpu(device) ? 1 : most >= 256 ? 16 : most >= 64 ? 8 : 4;
  ProductParams params = ProductParamsOf(product);
  const int64_t filters = params.c.filters / product.filter_groups;

  std::string kernel(product.name);
  int64_t pixel_tile = CPU_PIXELS;
  params.filter_tile = RoundUp(CeilDiv(filters, CeilDiv(filters, CPU_FILTERS)), 24);
  if (!IsCpu(device)) {
    const auto [pixels, outputs] = ProductGpuTile(product, params, side, device.compute_units);
    absl::StrAppend(&kernel, "_", pixels, "x", outputs);
    pixel_tile = int64_t{pixels} * side;
    params.filter_tile = int64_t{outputs} * side;
  }
  params.filter_tiles = DivisorOf(CeilDiv(filters, params.filter_tile));
  const int64_t tiles =
      CeilDiv(params.pixels, pixel_tile) * params.filter_tiles.value * product.filter_groups;

  std::vector<BufferRef> buffers =
      ConvolutionBuffers(product.tensors, product.y, params.c.filters, plan);
  if (product.epilogue.step) buffers.push_back(product.epilogue.other);
  return ProductLaunch{ProductProgramOf(product, side, device), std::move(kernel),
                       std::move(buffers), params, tiles * side * side};
}

}  // namespace opserve
