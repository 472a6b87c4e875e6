// The tile and the tables of rearrange_gpu.cl.

#include "kernels/rearrange/tile.h"

namespace opserve {
namespace {

// The strides of a tile in local memory, and then its size. Each run of x keeps its alignment to a
// word there, and an odd count of words between the runs spreads them over the banks.
std::vector<int64_t> LocalStrides(const RearrangedTile& tile, int64_t per_word) {
  std::vector<int64_t> strides = tile.Strides(&MovedAxis::x_stride);
  int64_t size = tile.x().length + 3 * (per_word - 1);
  for (const size_t a : tile.x().across) {
    if (tile.extent(a) == 1) continue;
    strides[a] = (CeilDiv(size, per_word) | 1) * per_word + strides[a] % per_word;
    size = strides[a] * tile.extent(a);
  }
  strides.push_back(size);
  return strides;
}

// The items that share a run, such that few of a group are left idle.
Divisor SeatsFor(int64_t words, int group) {
  const auto turns = [&](int64_t seats) {
    const int64_t rows = group / seats;
    return static_cast<double>(CeilDiv(words, seats)) / static_cast<double>(rows);
  };
  int64_t best = std::min<int64_t>(words, group);
  for (int64_t seats = best; seats >= 32; --seats) {
    if (turns(seats) < 0.9 * turns(best)) best = seats;
  }
  return DivisorOf(best);
}

}  // namespace

LaunchPlan RearrangeOnGpu(const Rearrangement& moves, const ProgramBuilder& program) {
  const int64_t size = SizeOf(moves.dtype), per_word = CeilDiv(4, size);
  const int64_t room = REARRANGE_TILE_BYTES / size;
  const RearrangedTile tile = RearrangedTile::Largest(moves, 1, false, [&](const auto& tried) {
    return tried.y().length * tried.y().count <= room &&
           LocalStrides(tried, per_word).back() <= room;
  });
  RearrangeParams p = tile.Params();
  const std::vector<int64_t> local = LocalStrides(tile, per_word);

  std::vector<int64_t> runs;
  // Gives the words that cover any of these runs, in any tile.
  const auto add_runs = [&](const RearrangedTile::Runs& added, auto stride, auto tiled_stride) {
    const std::vector<int64_t> offsets = tile.Offsets(added.across, tile.Strides(stride));
    const std::vector<int64_t> places = tile.Offsets(added.across, local);
    int64_t starts = 0;
    for (size_t i = 0; i < offsets.size(); ++i) {
      runs.push_back(offsets[i] << RUN_PLACE_BITS | places[i]);
      starts |= offsets[i];
    }
    for (const TiledAxis& axis : std::span(p.axes, p.rank)) {
      starts |= axis.extent * axis.*tiled_stride | axis.last_start * axis.*tiled_stride;
    }
    return CeilDiv(added.length + (starts % per_word ? per_word - 1 : 0), per_word);
  };
  p.x_words = add_runs(tile.x(), &MovedAxis::x_stride, &TiledAxis::x_stride);
  p.y_words = add_runs(tile.y(), &MovedAxis::y_stride, &TiledAxis::y_stride);
  p.x_seats = SeatsFor(p.x_words, program.group_size());
  p.y_seats = SeatsFor(p.y_words, program.group_size());
  p.y_loose = p.y_length;
  for (const int64_t run : std::span(runs).subspan(p.x_runs)) p.y_loose |= run >> RUN_PLACE_BITS;

  // A word's worth comes before the first, for the runs that start within a word.
  std::vector<uint16_t> sources(per_word);
  for (const int64_t source : tile.Sources(local))
    sources.push_back(source == kFromFill ? room : source);
  sources.resize((p.y_words + 1) * per_word);

  LaunchPlan plan;
  const std::vector buffers{kX, AddTable(plan, runs), AddTable(plan, sources), kY};
  plan.launches.push_back(program.Call("rearrange", buffers, p, p.tiles * program.group_size()));
  return plan;
}

}  // namespace opserve
