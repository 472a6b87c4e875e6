#include "kernels/ops/product/tiling.h"

#include <cmath>

#include "absl/strings/str_cat.h"

namespace opserve {
namespace {

// As product_gpu.cl has them, in a group of 128.
struct GpuTile {
  int rows, columns;
};
constexpr std::array<GpuTile, 5> kGpuTiles{{{32, 32}, {64, 64}, {128, 32}, {128, 64}, {128, 128}}};

bool AllAxes(const MatrixProductParams& p, uint32_t end, const auto& test) {
  return std::all_of(p.axes, p.axes + end,
                     [&](const ProductAxis& axis) { return axis.length.value == 1 || test(axis); });
}

bool LiesInChunks(const MatrixProductParams& p, int64_t chunk) {
  return p.a_step == 1 && p.channels.value % chunk == 0 && p.a_start % chunk == 0 &&
         AllAxes(p, p.all_axes, [&](const ProductAxis& axis) { return axis.a % chunk == 0; }) &&
         std::all_of(p.window, p.window + p.windows, [&](auto w) { return w.step % chunk == 0; });
}

bool StoresVectors(const MatrixProductParams& p) {
  const auto aligned = [](const ProductAxis& axis) { return (axis.bias | axis.residual) % 4 == 0; };
  return (p.columns | p.bias_start | p.residual_start) % 4 == 0 &&
         (p.has_bias == 0 || p.bias_step == 1) && (p.has_residual == 0 || p.residual_step == 1) &&
         AllAxes(p, p.all_axes, aligned) &&
         AllAxes(p, p.row_axes, [](const ProductAxis& axis) { return axis.bias == 0; });
}

}  // namespace

// It takes the block that ends soonest. A small one shares the work out evenly, but each block
// stages its rows and fetches its panels anew.
void TileProductForCpu(int64_t matrices, const DeviceTraits& device, MatrixProductParams& p) {
  const int64_t parts = CeilDiv(p.depth, Tuned(device, "product.depth", PRODUCT_DEPTH));
  p.part = RoundUp(CeilDiv(p.depth, parts), 16);
  // In multiply-adds for each term.
  const int64_t to_stage =
      p.feeds == PRODUCT_FEEDS_FILTER ? 3 * int64_t{p.filter.down.taps} * p.filter.across.taps : 8;
  const int64_t to_fetch = 4;
  const int64_t fewest = CeilDiv(p.rows, PRODUCT_ROWS);
  double best = INFINITY;
  for (const int64_t widest : {1024, 768, 512, 384, 256, 192, 128, 64}) {
    const int64_t even = RoundUp(CeilDiv(p.columns, CeilDiv(p.columns, widest)), PANEL);
    const int64_t columns = even >= p.columns ? even : RoundUp(even, 4 * int64_t{PANEL});
    const int64_t rounded = RoundUp(fewest, device.compute_units);
    for (const int64_t cuts : {fewest, fewest + 1, rounded, 2 * fewest, 4 * fewest, 8 * fewest}) {
      const int64_t rows = RoundUp(CeilDiv(p.rows, cuts), PRODUCT_TILE_ROWS);
      if (parts > 1 && rows * columns > PRODUCT_SUMS) continue;
      const int64_t items = matrices * CeilDiv(p.rows, rows) * CeilDiv(p.columns, columns);
      // A quarter of an item more stands for cores that start late or run slowly.
      const double rounds = static_cast<double>(CeilDiv(items, device.compute_units)) + 0.25;
      const double time =
          rounds * static_cast<double>(rows * columns + to_stage * rows + to_fetch * columns);
      if (time >= best) continue;
      best = time;
      p.row_tile = rows;
      p.column_tile = columns;
    }
  }
}

// A large tile reads the least memory, and a small one keeps all of the device busy.
std::string TileProductForGpu(int64_t matrices, DType type, const DeviceTraits& device,
                              ProgramBuilder& program, MatrixProductParams& p) {
  const bool all_tiles = IsFloat(type) && type != DType::kF64;
  const bool matrix_units = all_tiles && HasMatrixUnits(device, type);
  program.Define("ALL_TILES", all_tiles).Define("MATRIX_UNITS", matrix_units);
  p.a_in_chunks = LiesInChunks(p, 16 / SizeOf(type));
  p.stores_vectors = StoresVectors(p);

  const std::string prefix = absl::StrCat("product.", SizeOf(type), "b.");
  const int to_fetch = Tuned(device, prefix + "edge", matrix_units ? 96 : 12);
  const int widest = Tuned(device, prefix + "columns", 128);
  double best = INFINITY;
  GpuTile chosen{};
  for (const GpuTile tile : std::span(kGpuTiles).first(all_tiles ? kGpuTiles.size() : 1)) {
    const int rows = tile.rows * program.group_size() / 128;
    const int64_t groups = matrices * CeilDiv(p.rows, rows) * CeilDiv(p.columns, tile.columns);
    const double time = (static_cast<double>(CeilDiv(groups, device.compute_units)) + 0.5) *
                        (rows * tile.columns + to_fetch * (rows + tile.columns));
    if (tile.columns > widest || time >= best) continue;
    best = time;
    chosen = tile;
    p.row_tile = rows;
    p.column_tile = tile.columns;
  }
  return absl::StrCat("product_", chosen.rows, "x", chosen.columns);
}

}  // namespace opserve
