#include "kernels/ops/depthwise/tiling.h"

namespace opserve {
namespace {

// Windows can be larger than any integer type.
double SpanOf(const WindowAxis& axis, int64_t outputs) {
  return static_cast<double>(outputs - 1) * static_cast<double>(axis.stride) +
         static_cast<double>((axis.taps - 1) * axis.dilation + 1);
}

// The most that a tile may stage.
struct StageRoom {
  int64_t numbers, rows, row;
  int lanes;
};

// Lays out the staged row for a tile of this size, and tells whether the tile fits.
bool FitsStage(int64_t rows, int64_t columns, const StageRoom& room, DepthwiseParams& p) {
  const double height = SpanOf(p.rows, rows), width = SpanOf(p.columns, columns);
  if (std::max(height, width) > STAGE_SIZE || p.columns.stride > STAGE_SIZE) return false;
  const int64_t pixels = CeilDiv(static_cast<int64_t>(width), p.columns.stride);
  p.phase = RoundUp(pixels * p.period.value, room.lanes);
  p.staged = p.phase * std::min(p.columns.stride, static_cast<int64_t>(SpanOf(p.columns, 1)));
  return p.staged <= room.row &&
         static_cast<int64_t>(height) <= std::min(room.rows, room.numbers / p.staged);
}

// The widest and then the tallest tile whose inputs fit `room`.
std::optional<Tiling> RunsWithin(const StageRoom& room, int64_t least_run, DepthwiseParams& p) {
  const int64_t period = p.period.value, width = p.columns.y_length, height = p.rows.y_length;
  const int64_t least_rows =
      std::min<int64_t>(RoundUp(height, RUN_ROWS), p.rows.stride > 1 ? RUN_ROWS : 2 * RUN_ROWS);
  for (int64_t run = 512; run >= least_run; run = run * 3 / 4) {
    const int64_t tiles = CeilDiv(width * period, run), even = CeilDiv(width, tiles);
    const int64_t columns = tiles > 1 && period == 1 ? RoundUp(even, room.lanes) : even;
    if (!FitsStage(least_rows, columns, room, p)) continue;
    int64_t rows = least_rows;
    while (rows < height && FitsStage(rows + RUN_ROWS, columns, room, p)) rows += RUN_ROWS;
    FitsStage(rows, columns, room, p);
    return Tiling{"depthwise_runs", rows, columns, period};
  }
  return std::nullopt;
}

}  // namespace

Tiling TileForCpu(DepthwiseParams& p, Layout layout, FixedWindow window, int lanes,
                  const DeviceTraits& device) {
  const int64_t filters = p.c.filters, multiplier = p.multiplier.value;
  const bool nhwc = layout == Layout::kNhwc;
  // A run over all filters wastes no lane, but staging it takes about as long as a wasted third.
  const bool staged =
      filters < lanes || (window.taps > 0 && filters > lanes && filters < lanes + lanes / 2);
  if (nhwc && !staged) {
    return {.kernel = multiplier == 1 ? "depthwise_pixels" : "depthwise_fanned",
            .rows = 1,
            .columns = 7 * CeilDiv(Tuned(device, "depthwise.run", 4096), filters),
            .filters = filters,
            .reads_1hwo = true};
  }
  p.period = DivisorOf(nhwc ? filters : 1);
  if (p.rows.taps * p.columns.taps * (nhwc ? p.period.value + lanes : 1) > STAGE_WEIGHTS) return {};
  // A stage that stays in the nearest cache is best.
  StageRoom room{Tuned(device, "depthwise.stage", 12288), STAGE_ROWS,
                 int64_t{STAGE_VECTORS} * lanes, lanes};
  if (window.taps > 0) room.rows = STAGE_SIZE / FIXED_PITCH, room.row = FIXED_PITCH;
  std::optional<Tiling> tiling = RunsWithin(room, 96, p);
  room.numbers = STAGE_SIZE;
  if (!tiling) tiling = RunsWithin(room, 8, p);
  return tiling.value_or(Tiling{});
}

void ShareOutRuns(int element_size, const DeviceTraits& device, DepthwiseParams& p) {
  p.column_tiles = p.items / p.columns.tiles.value;
  const int64_t outputs = std::min(p.rows.tile, p.rows.y_length) * p.columns.tile * p.period.value;
  const int64_t even = CeilDiv(p.items, 2 * int64_t{device.compute_units});
  const int64_t wanted = CeilDiv(32 * int64_t{Tuned(device, "depthwise.run", 4096)}, outputs);
  p.tiles_per_item = std::min(even, wanted);
  p.tiles_ahead = CeilDiv(2048, outputs * element_size);
  p.items = p.columns.tiles.value * CeilDiv(p.column_tiles, p.tiles_per_item);
}

}  // namespace opserve
