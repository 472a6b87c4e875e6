#include "kernels/rearrange/tile.h"

#include <numeric>

namespace opserve {

RearrangedTile::RearrangedTile(const Rearrangement& moves, int64_t wanted, bool apart)
    : moves_(&moves), extents_(moves.axes.size(), 1) {
  Axes y_order(extents_.size());
  std::iota(y_order.begin(), y_order.end(), 0);
  Axes x_order = y_order;
  std::ranges::stable_sort(x_order, {}, [&](size_t a) { return moves.axes[a].x_stride; });
  const int64_t y_cell = std::ssize(moves.y_cell);
  Axes for_x = x_order, for_y = y_order;
  if (apart) {  // x first takes what a block needs.
    Lengthen(x_order, 1, BLOCK_SIDE);
    const auto is_taken = [&](size_t a) { return extents_[a] > 1; };
    for_y.erase(std::ranges::find_if(for_y, is_taken), for_y.end());
  }
  Lengthen(for_y, y_cell, wanted);
  if (apart) {
    const auto is_of_y = [&](size_t a) { return a < for_y.size() && extents_[a] > 1; };
    for_x.erase(std::ranges::find_if(for_x, is_of_y), for_x.end());
  }
  Lengthen(for_x, moves.x_cell, moves.x_cell == y_cell ? wanted : 1);
  x_ = RunsOf(for_x, moves.x_cell);
  y_ = RunsOf(for_y, y_cell);
  for (const size_t a : x_order) {
    if (std::ranges::count(y_.within, a) == 0) y_.across.push_back(a);
  }
  for (const size_t a : y_order) {
    if (std::ranges::count(x_.within, a) == 0) x_.across.push_back(a);
  }
  for (Runs* runs : {&x_, &y_}) {
    for (const size_t a : runs->across) runs->count *= extents_[a];
  }
}

void RearrangedTile::Lengthen(const Axes& order, int64_t length, int64_t wanted) {
  for (size_t i = 0; i < order.size() && length < wanted; ++i) {
    const int64_t whole = moves_->axes[order[i]].length, needed = CeilDiv(wanted, length);
    const int64_t even = CeilDiv(whole, std::max<int64_t>(whole / needed, 1));
    // Whole blocks keep the tiles aligned.
    const int64_t extent = needed >= BLOCK_SIDE ? RoundUp(even, BLOCK_SIDE) : even;
    extents_[order[i]] = std::clamp(extent, extents_[order[i]], whole);
    length *= extents_[order[i]];
  }
}

RearrangedTile::Runs RearrangedTile::RunsOf(const Axes& order, int64_t cell) const {
  Runs runs{.within = {}, .across = {}, .length = cell};
  for (const size_t a : order) {
    runs.within.push_back(a);
    runs.length *= extents_[a];
    if (extents_[a] < moves_->axes[a].length) break;
  }
  return runs;
}

RearrangedTile RearrangedTile::Largest(const Rearrangement& moves, int64_t least, bool apart,
                                       const std::function<bool(const RearrangedTile&)>& fits) {
  for (int64_t wanted = REARRANGE_TILE_BYTES; wanted > least; wanted = wanted * 7 / 8) {
    if (RearrangedTile tile(moves, wanted, apart); fits(tile)) return tile;
  }
  return {moves, least, apart};
}

std::vector<int64_t> RearrangedTile::Offsets(const Axes& axes,
                                             std::span<const int64_t> strides) const {
  std::vector<int64_t> offsets{0};
  for (const size_t a : axes) {
    const size_t inner = offsets.size();
    offsets.resize(inner * extents_[a]);
    for (size_t i = inner; i < offsets.size(); ++i) offsets[i] = offsets[i - inner] + strides[a];
  }
  return offsets;
}

std::vector<int64_t> RearrangedTile::Sources(std::span<const int64_t> strides) const {
  std::vector<int64_t> sources;
  for (const int64_t cell : Offsets(y_.within, strides)) {
    for (const int64_t i : moves_->y_cell) {
      sources.push_back(i == kFromFill ? i : cell + i);
    }
  }
  return sources;
}

std::vector<int64_t> RearrangedTile::Strides(int64_t MovedAxis::*which) const {
  std::vector<int64_t> strides(extents_.size());
  std::ranges::transform(moves_->axes, strides.begin(), which);
  return strides;
}

RearrangeParams RearrangedTile::Params() const {
  RearrangeParams p{};
  p.tiles = 1;
  p.x_count = p.x_reach = moves_->x_cell;
  p.x_runs = x_.count, p.x_length = x_.length, p.y_runs = y_.count, p.y_length = y_.length;
  p.fill = moves_->fill;
  for (size_t a = 0; a < extents_.size(); ++a) {
    const auto [length, x_stride, y_stride] = moves_->axes[a];
    const int64_t extent = extents_[a];
    p.x_count *= length;
    p.x_reach += (extent - 1) * x_stride;
    if (extent == length) continue;
    // A cut axis is the outermost of those within a run of y, or of those across.
    const bool within = std::ranges::count(y_.within, a) > 0;
    p.axes[p.rank++] = {DivisorOf(CeilDiv(length, extent)),
                        extent,
                        length - extent,
                        x_stride,
                        y_stride,
                        static_cast<uint32_t>(within ? 0 : y_.count / extent),
                        static_cast<uint32_t>(within ? y_.length / extent : 0)};
    p.tiles *= CeilDiv(length, extent);
  }
  return p;
}

}  // namespace opserve
