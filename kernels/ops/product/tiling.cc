#include "kernels/ops/product/tiling.h"

#include <cmath>

#include "absl/strings/str_cat.h"

namespace opserve {
namespace {

// As product_gpu.cl and product_groups.cl have them, in a group of 128.
struct GpuTile {
  int rows, columns;
};
constexpr std::array<GpuTile, 6> kGroupTiles{
    {{64, 32}, {64, 64}, {64, 128}, {128, 32}, {128, 64}, {128, 128}}};
constexpr std::array<GpuTile, 5> kGpuTiles{{{32, 32}, {64, 64}, {128, 32}, {128, 64}, {128, 128}}};

bool AllAxes(const MatrixProductParams& p, uint32_t end, const auto& test) {
  return std::all_of(p.axes, p.axes + end,
                     [&](const ProductAxis& axis) { return axis.length.value == 1 || test(axis); });
}

bool LiesInChunks(const MatrixProductParams& p, int64_t chunk) {
  return p.a_step == 1 && p.channels.value % chunk == 0 && p.a_start % chunk == 0 &&
         AllAxes(p, p.all_axes, [&](const ProductAxis& axis) { return axis.a % chunk == 0; }) &&
         std::all_of(p.window, p.window + p.windows, [&](const ProductWindow& w) {
           return w.step * (w.taps.value > 1 ? 1 : w.stride | w.before) % chunk == 0;
         });
}

bool StoresVectors(const MatrixProductParams& p, int lanes) {
  const auto aligned = [&](const ProductAxis& axis) {
    return (axis.bias | axis.residual) % lanes == 0;
  };
  return (p.columns | p.bias_start | p.residual_start) % lanes == 0 &&
         (p.has_bias == 0 || p.bias_step == 1) && (p.has_residual == 0 || p.residual_step == 1) &&
         AllAxes(p, p.all_axes, aligned) &&
         AllAxes(p, p.row_axes, [](const ProductAxis& axis) { return axis.bias == 0; });
}

// Whether y and the residual each have one step from row to row.
bool StoresEvenly(const MatrixProductParams& p) {
  int64_t rows = 1;
  for (const ProductAxis& axis : std::span(p.axes, p.row_axes)) {
    if (axis.length.value > 1 &&
        (axis.y != rows * p.axes[0].y || axis.residual != rows * p.axes[0].residual)) {
      return false;
    }
    rows *= axis.length.value;
  }
  return true;
}

}  // namespace

bool SuitsGroupMatrices(const MatrixProductParams& p, DType type, const DeviceTraits& device) {
  return device.nvidia == 9 && IsFloat(type) && HasMatrixUnits(device, type) && p.windows <= 2 &&
         LiesInChunks(p, 8) && StoresVectors(p, 8) && StoresEvenly(p);
}

// It takes the block that ends soonest. A small one shares the work out evenly, but each block
// stages its rows and fetches its panels anew.
void TileProductForCpu(int64_t matrices, const DeviceTraits& device, MatrixProductParams& p) {
  p.stores_plainly = StoresVectors(p, 1) && p.scale == 1;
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
std::string TileProductForGpu(int64_t matrices, DType type, bool in_groups,
                              const DeviceTraits& device, ProgramBuilder& program,
                              MatrixProductParams& p) {
  const bool usual_type = IsFloat(type) && type != DType::kF64;
  const bool matrix_units = usual_type && HasMatrixUnits(device, type);
  // The first so many of kGpuTiles. Rare types get one, which builds quickly. NVIDIA's plain
  // multiply-adds are a fifth slower in the last two, which leave room for too few groups.
  const int count = !usual_type ? 1 : device.nvidia >= 8 && !matrix_units ? 3 : 5;
  program.Define("TILES", count).Define("MATRIX_UNITS", matrix_units);
  p.a_in_chunks = LiesInChunks(p, 16 / SizeOf(type));
  p.stores_vectors = StoresVectors(p, 4);

  const std::string prefix = absl::StrCat("product.", SizeOf(type), "b.");
  const int to_fetch = Tuned(device, prefix + "edge", matrix_units ? 96 : 12);
  const int widest = Tuned(device, prefix + "columns", 128);
  double best = INFINITY;
  GpuTile chosen{};
  for (const GpuTile tile : in_groups ? kGroupTiles : std::span(kGpuTiles).first(count)) {
    const int rows = tile.rows * program.group_size() / 128;
    const int64_t groups = matrices * CeilDiv(p.rows, rows) * CeilDiv(p.columns, tile.columns);
    // Of two tiles with one area, product_groups.cl is faster in the wider.
    const double time =
        (static_cast<double>(CeilDiv(groups, device.compute_units)) + 0.5) *
        (rows * tile.columns + to_fetch * (rows + tile.columns) + (in_groups ? rows : 0));
    // With few steps or few groups, little hides the start and the end of the largest.
    const bool brief = p.depth < 640 || groups < 4 * int64_t{device.compute_units};
    if (in_groups && brief && tile.rows == 128 && tile.columns == 128) continue;
    if (tile.columns > widest || time >= best) continue;
    best = time;
    chosen = tile;
    p.row_tile = rows;
    p.column_tile = tile.columns;
  }
  return absl::StrCat("product_", chosen.rows, "x", chosen.columns);
}

}  // namespace opserve
