// How the groups of depthwise_flat share the bands of tiles, and lay out their stage.

#include "kernels/ops/depthwise/tiling.h"

namespace opserve {
namespace {

// `rows` of `length` elements out of each `step`, which are one run if they are `whole`. The pitch
// leaves each run its place within a vector, and no vector to two runs. Moves `end` past them.
StagedRuns PlaceRuns(int64_t rows, int64_t length, int64_t step, bool whole, int64_t per_vector,
                     int64_t& end) {
  const int64_t pitch =
      whole ? step : (CeilDiv(length, per_vector) + 1) * per_vector + step % per_vector;
  const StagedRuns runs{
      end, pitch, DivisorOf(CeilDiv((whole ? rows * step : length) + per_vector, per_vector))};
  end += (CeilDiv(rows * pitch, per_vector) + 1) * per_vector;
  return runs;
}

int64_t Span(FixedWindow window, int64_t outputs) {
  return (outputs - 1) * window.stride + int64_t{window.taps - 1} * window.dilation + 1;
}

// The inputs that a group stages besides its own, since a border may mirror them.
int64_t Mirrored(const WindowAxis& axis, FixedWindow window, const DepthwiseParams& p) {
  if (p.pad_mode == static_cast<int64_t>(PadMode::kConstant)) return 0;
  return std::max(Span(window, axis.y_length) - axis.x_length, axis.before) + 2;
}

// The most rows of x under so many neighbouring bands of `rows`. Where they cross into the next
// picture, they share no rows, and pass over fewer than a stride.
int64_t RowsUnder(int64_t bands, int64_t rows, FixedWindow window, const DepthwiseParams& p) {
  const WindowAxis& axis = p.rows;
  const int64_t crossings = CeilDiv(bands - 1, CeilDiv(axis.y_length, rows));
  return std::min(
      Span(window, bands * rows) + crossings * Span(window, 1) + Mirrored(axis, window, p),
      (crossings + 1) * axis.x_length);
}

}  // namespace

bool StageFlat(const Tiling& flat, FixedWindow window, Layout layout, int element_size,
               int group_size, DepthwiseParams& p) {
  constexpr int kMostTurns = 4;
  constexpr double kLeastBusy = 0.4;
  const int64_t channels = layout == Layout::kNhwc ? p.channels : 1;
  const int64_t filters = channels * p.multiplier.value, per_vector = 16 / element_size;
  const int64_t band_tiles = CeilDiv(p.columns.y_length, flat.columns);
  if (filters == 0 || p.rows.y_length == 0) return false;
  double best = kLeastBusy;
  for (int64_t tiles = std::min(band_tiles, group_size / filters); tiles > 0; --tiles) {
    const int64_t chunks = CeilDiv(band_tiles, tiles), across = tiles * flat.columns;
    const int64_t at_once = group_size / (tiles * filters);
    const int64_t width =
        std::min(Span(window, across) + Mirrored(p.columns, window, p), p.columns.x_length);
    const bool whole = chunks == 1;
    for (int64_t bands = at_once * kMostTurns; bands > 0; --bands) {
      // In the time of a tile: starting, the turns, and writing the ends of each row of a chunk.
      const double time = 0.5 + static_cast<double>(CeilDiv(bands, at_once)) +
                          (whole ? 0 : 0.05 * static_cast<double>(bands));
      const double busy = static_cast<double>(band_tiles * filters * bands) /
                          static_cast<double>(chunks * group_size) / time;
      if (busy <= best) continue;
      int64_t end = 0;
      const StagedRuns x = PlaceRuns(RowsUnder(bands, flat.rows, window, p), width * channels,
                                     p.columns.x_length * channels, whole, per_vector, end);
      const StagedRuns y = PlaceRuns(bands * std::min(flat.rows, p.rows.y_length), across * filters,
                                     p.columns.y_length * filters, whole, per_vector, end);
      if (end * element_size > FLAT_BYTES) continue;
      best = busy;
      p.flat = {x, y, DivisorOf(chunks), DivisorOf(tiles), 0, at_once};
      p.bands_per_group = bands;
    }
  }
  return best > kLeastBusy;
}

void ShareOutFlat(Layout layout, int group_size, DepthwiseParams& p) {
  p.flat.bands = p.items / p.columns.tiles.value / (layout == Layout::kNhwc ? p.blocks.value : 1);
  p.items = CeilDiv(p.flat.bands, p.bands_per_group) * p.flat.chunks.value * group_size;
}

}  // namespace opserve
