// The strided copy on a CPU. Each item copies a tile: some planes of some rows of a run of bytes.

#include "kernels/copy/params.h"
#include "kernels/copy/runs.cl"

INLINE void copy_tile(const int width, global const uchar* from, global uchar* to,
                      const index_t* counts, CopyLoop rows, CopyLoop planes) {
  for (index_t plane = 0; plane < counts[2]; ++plane) {
    global const uchar* const source = from + plane * planes.from_step;
    global uchar* const target = to + plane * planes.to_step;
    _Pragma("unroll 4") for (index_t row = 0; row < counts[1]; ++row) {
      move_run(width, source + row * rows.from_step, target + row * rows.to_step, counts[0]);
    }
  }
}

KERNEL strided_copy(global const uchar* restrict from, global uchar* restrict to, CopyParams p,
                    long first_group) {
  index_t item = ITEM_ID;
  if (item >= p.items) return;
  index_t from_at = p.from_offset, to_at = p.to_offset;
  index_t counts[COPY_LOOPS];
  for (int a = 0; a < p.rank; ++a) {
    const index_t i = peel(&item, p.axes[a].items);
    from_at += i * p.axes[a].from_stride;
    to_at += i * p.axes[a].to_stride;
    if (a < COPY_LOOPS)
      counts[a] = MIN(p.loops[a].spacing, p.loops[a].length - i * p.loops[a].spacing);
  }
#define COPY_TILE(width) \
  copy_tile(width, from + from_at, to + to_at, counts, p.loops[1], p.loops[2])
  WITH_WIDTH(counts[0], COPY_TILE)
}
