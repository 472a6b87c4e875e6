// The tile and the tables of rearrange_cpu.cl.

#include <utility>

#include "kernels/rearrange/tile.h"

namespace opserve {
namespace {

// A load from x, and which of its bytes go to each byte of a vector of y.
struct ShuffledPiece {
  int64_t offset = 0;
  std::array<uint8_t, SHUFFLED_BYTES> bytes;
};

// `sources` are bytes of x, or kFromFill. No piece starts after `last`.
std::vector<ShuffledPiece> CutIntoPieces(std::vector<int64_t> sources, int64_t last) {
  std::vector<ShuffledPiece> pieces;
  const auto as_unsigned = [](int64_t source) { return static_cast<uint64_t>(source); };
  for (int64_t first = 0; (first = std::ranges::min(sources, {}, as_unsigned)) != kFromFill;) {
    ShuffledPiece& piece = pieces.emplace_back(ShuffledPiece{std::min(first, last), {}});
    piece.bytes.fill(0x80);
    for (size_t i = 0; i < sources.size(); ++i) {
      if (as_unsigned(sources[i] - piece.offset) >= SHUFFLED_BYTES) continue;
      piece.bytes[i] = std::exchange(sources[i], kFromFill) - piece.offset;
    }
  }
  return pieces;
}

// The lines of the cache that a tile reads, in bytes from its corner.
std::vector<int64_t> LinesOf(const RearrangedTile& tile, int64_t size) {
  std::vector<int64_t> lines;
  for (const int64_t run : tile.Offsets(tile.x().across, tile.Strides(&MovedAxis::x_stride))) {
    const int64_t last = tile.x().length * size - 1;
    for (int64_t at = 0; at < last + 64; at += 64) lines.push_back(run * size + std::min(at, last));
  }
  return lines;
}

// One table has, for each run, its offset in y, and then for each of its vectors the offsets of the
// pieces in x and of a line to ask for. The other has each vector's fill and its pieces' bytes.
// All vectors get equally many pieces.
std::vector<BufferRef> AddShuffleTables(const RearrangedTile& tile, int64_t size,
                                        RearrangeParams& p, LaunchPlan& plan) {
  const std::vector<int64_t> x_strides = tile.Strides(&MovedAxis::x_stride);
  const std::vector<int64_t> sources = tile.Sources(x_strides);
  const int64_t bytes = p.y_length * size, width = std::min<int64_t>(bytes, SHUFFLED_BYTES);
  p.y_words = CeilDiv(bytes, SHUFFLED_BYTES);
  std::vector<std::vector<ShuffledPiece>> vectors;
  for (const int64_t run : tile.Offsets(tile.y().across, x_strides)) {
    for (int64_t next = 0; next < bytes; next += SHUFFLED_BYTES) {
      ShuffledPiece fill{};
      std::vector<int64_t> of_bytes(width, kFromFill);
      for (int64_t i = 0, at = std::min(next, bytes - width); i < width; ++i, ++at) {
        const int64_t source = sources[at / size];
        if (source == kFromFill) fill.bytes[i] = p.fill >> 8 * (at % size);
        if (source != kFromFill) of_bytes[i] = (run + source) * size + at % size;
      }
      const int64_t last = std::max<int64_t>(p.x_reach * size - SHUFFLED_BYTES, 0);
      std::vector<ShuffledPiece>& pieces = vectors.emplace_back(CutIntoPieces(of_bytes, last));
      p.pieces = std::max(p.pieces, std::ssize(pieces));
      pieces.insert(pieces.begin(), fill);
    }
  }

  ShuffledPiece nothing{};
  nothing.bytes.fill(0x80);
  std::vector<int64_t> offsets;
  std::vector<decltype(nothing.bytes)> shuffles;
  const std::vector<int64_t> lines = LinesOf(tile, size);
  auto pieces = vectors.begin();
  for (const int64_t run : tile.Offsets(tile.y().across, tile.Strides(&MovedAxis::y_stride))) {
    offsets.push_back(run * size);
    for (int64_t v = 0; v < p.y_words; ++v, ++pieces) {
      pieces->resize(p.pieces + 1, nothing);
      for (const ShuffledPiece& piece : *pieces) shuffles.push_back(piece.bytes);
      for (const ShuffledPiece& piece : std::span(*pieces).subspan(1))
        offsets.push_back(piece.offset);
      offsets.push_back(lines[(pieces - vectors.begin()) * lines.size() / vectors.size()]);
    }
  }
  return {kX, AddTable(plan, offsets), AddTable(plan, shuffles), kY};
}

// The source of each element of the first run of y, and the offset of each run.
std::vector<BufferRef> AddBlockTables(const RearrangedTile& tile, LaunchPlan& plan) {
  return {kX, AddTable(plan, tile.Sources(tile.Strides(&MovedAxis::x_stride))),
          AddTable(plan, tile.Offsets(tile.y().across, tile.Strides(&MovedAxis::y_stride))), kY};
}

// Whether the tile is a matrix to transpose, in which both sides hold a block.
bool HasBlocks(const RearrangedTile& tile) {
  const RearrangedTile::Axes& runs = tile.y().across;
  const auto counts_runs = [&](size_t a) {
    return tile.extent(a) == 1 || std::ranges::count(runs, a) > 0;
  };
  return tile.y().length >= BLOCK_SIDE && tile.y().count >= BLOCK_SIDE &&
         tile.y().count == tile.x().length && std::ranges::all_of(tile.x().within, counts_runs);
}

}  // namespace

LaunchPlan RearrangeOnCpu(const Rearrangement& moves, const ProgramBuilder& program) {
  const int64_t size = SizeOf(moves.dtype);
  const auto bytes_of = [&](const RearrangedTile& tile) {
    return tile.y().length * tile.y().count * size;
  };
  RearrangedTile tile = RearrangedTile::Largest(moves, BLOCK_SIDE, true, [&](const auto& tried) {
    return bytes_of(tried) <= 64 << 10 && std::max(tried.x().length, tried.y().length) <= 512;
  });
  // Blocks only copy.
  const bool blocks = HasBlocks(tile) && std::ranges::count(moves.y_cell, kFromFill) == 0;
  if (!blocks) {
    tile = RearrangedTile::Largest(moves, SHUFFLED_BYTES / size, false,
                                   [&](const auto& tried) { return bytes_of(tried) <= 12 << 10; });
  }
  RearrangeParams p = tile.Params();
  p.tiles_per_item = CeilDiv(256 << 10, bytes_of(tile));
  LaunchPlan plan;
  std::vector buffers = blocks ? AddBlockTables(tile, plan) : AddShuffleTables(tile, size, p, plan);
  plan.launches.push_back(program.Call(blocks ? "turn_blocks" : "shuffle_bytes", std::move(buffers),
                                       p, CeilDiv(p.tiles, p.tiles_per_item)));
  return plan;
}

}  // namespace opserve
