// The default tiles are the best of sweeps on an H100 and an H200.

#include "absl/strings/str_cat.h"
#include "kernels/ops/depthwise/tiling.h"

namespace opserve {
namespace {

struct Tile {
  int rows;
  int columns;
};

// Whole vectors do not go through local memory, which pays only for 7x7 images of f32 and slows
// the others.
class GpuTiler {
 public:
  GpuTiler(DepthwiseParams& p, FixedWindow window, int size, const DeviceTraits& device,
           ProgramBuilder& program)
      : p_(p), window_(window), size_(size), device_(device), program_(program) {}

  Tiling Nchw() {
    const auto [taps, stride, dilation, partial] = window_;
    Tile single{7, taps >= 5 ? 4 : 1};
    if (stride > 1) single = {stride == 3 ? 2 : size_ <= 2 || taps >= 5 ? 7 : 4, 1};
    if (dilation > 1 && size_ <= 2) single = {14, 2};
    if (taps <= 3 && size_ <= 4 && single.columns == 1) program_.LimitRegisters(96);
    Tiling tiling{.kernel = "depthwise_by_1",
                  .rows = Define("ROWS_1", single.rows),
                  .columns = Define("COLUMNS_1", single.columns),
                  .reads_oihw = true};

    const bool centred = p_.columns.y_length == p_.columns.x_length &&
                         p_.columns.before == (taps - 1) * dilation / 2;
    const int tall = taps == 7 ? 4 : 7;
    for (const auto& [width, usual] : {std::pair(2, 7), std::pair(4, taps == 5 ? 14 : tall),
                                       std::pair(8, size_ <= 2 || taps >= 5 ? tall : 0)}) {
      const int rows = Define(absl::StrCat("ROWS_", width), stride == 1 && size_ <= 4 ? usual : 0);
      if (rows == 0 || !centred || p_.columns.x_length % width != 0) continue;
      tiling.kernel = absl::StrCat("depthwise_by_", width);
      tiling.rows = rows;
      tiling.columns = width;
    }
    // The others reach the memory's limit by themselves, and lose by asking twice.
    tiling.looks_ahead =
        stride > 1 ? size_ <= 2 : taps > 3 || dilation > 1 || p_.multiplier.value > 1;
    return tiling;
  }

  Tiling Nhwc() {
    const auto [taps, stride, dilation, partial] = window_;
    // The sums, the weights and the loads in flight must fit the registers.
    const int lanes = taps >= 5 || (size_ == 4 && stride == 1 && dilation == 1) ? 2 : 4;
    Tile wide{7, lanes == 2 ? 4 : 2};
    if (dilation > 1 || (taps == 5 && size_ == 4)) wide = {14, 4 / lanes};
    if (taps == 7) wide = {size_ == 4 ? 2 : 4, 7};
    Tile single = taps == 7 ? Tile{7, 4} : Tile{14, 2};
    if (stride > 1) wide = single = {4, 2};
    if (taps <= 5 && size_ <= 2) program_.LimitRegisters(168);
    return OnLanes(Define("LANES", size_ == 8 ? 1 : lanes), wide, single);
  }

  Tiling Bytes(Layout layout) {
    if (layout == Layout::kNchw && window_.dilation == 1 &&
        p_.pad_mode == static_cast<int64_t>(PadMode::kConstant)) {
      return {.kernel = "depthwise_byte_rows",
              .rows = Define("BYTE_ROWS", 7),
              .columns = 4,
              .reads_oihw = true,
              .looks_ahead = true};
    }
    const int lanes = layout == Layout::kNhwc ? 4 : 1;
    program_.Define("LANES", lanes);
    return OnLanes(lanes, {window_.stride > 1 ? 4 : 7, 2},
                   {7, window_.stride == 1 && window_.taps >= 5 ? 4 : 2});
  }

  // Takes depthwise_flat instead of a kernel that moves elements one by one, where that is faster.
  Tiling OrFlat(const Tiling& direct, Layout layout) {
    const bool nhwc = layout == Layout::kNhwc, dense = window_.stride == 1;
    const bool light = dense && window_.taps <= 3;
    const bool offered = nhwc ? size_ <= 2 || (size_ == 4 && light) : size_ == 2 && light;
    Tile tile = size_ == 4 ? Tile{7, 2} : Tile{dense && (size_ == 1 || !nhwc) ? 7 : 4, 4};
    if (!offered) tile = {0, 0};
    // Tuning times only nhwc.
    if (nhwc) tile = {Setting("FLAT_ROWS", tile.rows), Setting("FLAT_COLUMNS", tile.columns)};
    program_.Define("FLAT_ROWS", tile.rows).Define("FLAT_COLUMNS", tile.columns);
    const Tiling flat{.kernel = "depthwise_flat",
                      .rows = tile.rows,
                      .columns = tile.columns,
                      .looks_ahead = true};
    // Eight floats of a pixel already fill a sector of memory.
    const bool scattered =
        nhwc ? direct.kernel == "depthwise_singles" && (size_ <= 2 || p_.c.filters < 8)
             : direct.kernel == "depthwise_by_1" && p_.multiplier.value == 1;
    if (!offered || !scattered) return direct;
    return StageFlat(flat, window_, layout, size_, program_.group_size(), p_) ? flat : direct;
  }

 private:
  // What the tuning says, or else `usual`. A kernel with 0 stays left out.
  int Setting(absl::string_view macro, int usual) const {
    const std::string setting = absl::StrCat("depthwise.", window_.taps, "s", window_.stride, "d",
                                             window_.dilation, ".", size_, "b.", macro);
    return usual == 0 ? 0 : Tuned(device_, setting, usual);
  }

  int Define(absl::string_view macro, int usual) {
    const int value = Setting(macro, usual);
    program_.Define(macro, value);
    return value;
  }

  // A `wide` tile on so many `lanes` of filters if the shape allows, and else a `single` one.
  Tiling OnLanes(int lanes, Tile wide, Tile single) {
    wide = {Define("ROWS", wide.rows), Define("COLUMNS", wide.columns)};
    single = {Define("SINGLE_ROWS", single.rows), Define("SINGLE_COLUMNS", single.columns)};
    const bool fanned = p_.multiplier.value > 1;
    const bool fits = lanes > 1 && (fanned ? p_.multiplier.value : p_.channels) % lanes == 0;
    const Tile tile = fits ? wide : single;
    return {.kernel = !fits    ? "depthwise_singles"
                      : fanned ? "depthwise_fanned"
                               : "depthwise_vectors",
            .rows = tile.rows,
            .columns = tile.columns,
            .filters = fits ? lanes : 1,
            .reads_1hwo = fits,
            .looks_ahead = window_.stride == 1};
  }

  DepthwiseParams& p_;
  const FixedWindow window_;
  const int size_;
  const DeviceTraits& device_;
  ProgramBuilder& program_;
};

}  // namespace

Tiling TileForGpu(DepthwiseParams& p, Layout layout, const TensorSpec& weights, FixedWindow window,
                  const DeviceTraits& device, ProgramBuilder& program) {
  if (window.taps == 0) return {};
  GpuTiler tiler(p, window, SizeOf(weights.dtype), device, program);
  const bool bytes = weights.quantized() && device.byte_products;
  program.Define("BYTE_PRODUCTS", bytes);
  if (!bytes) return tiler.OrFlat(layout == Layout::kNhwc ? tiler.Nhwc() : tiler.Nchw(), layout);
  const auto is_zero = [](int64_t zero_point) { return zero_point == 0; };
  program.Define("SYMMETRIC_WEIGHTS",
                 std::ranges::all_of(weights.quantization.zero_point, is_zero));
  return tiler.OrFlat(tiler.Bytes(layout), layout);
}

void ShareOutByteRows(int group_size, DepthwiseParams& p) {
  p.tiles = p.items;
  p.bands_per_group = p.columns.y_length % 4 == 0 ? 0 : group_size / p.columns.tiles.value;
  if (p.bands_per_group == 0) return;
  p.items = CeilDiv(p.tiles / p.columns.tiles.value, p.bands_per_group) * group_size;
}

}  // namespace opserve
