// The strided copy on a GPU. Each item moves up to COPY_MOVES units, a constant step apart.

#include "kernels/copy/params.h"
#include "kernels/copy/units.cl"

KERNEL strided_copy(global const uchar* restrict from, global uchar* restrict to, CopyParams p,
                    long first_group) {
  index_t item = ITEM_ID;
  if (item >= (index_t)p.items) return;
  index_t from_at = (index_t)p.from_offset, to_at = (index_t)p.to_offset;
  index_t left = (index_t)p.loops[0].length;  // Of the looped axis, from this item's index on.
  UNROLL for (int a = 0; a < COPY_AXES; ++a) {
    if (a >= (int)p.rank) break;
    const index_t i = peel(&item, p.axes[a].items);
    from_at += i * (index_t)p.axes[a].from_stride;
    to_at += i * (index_t)p.axes[a].to_stride;
    if (a == (int)p.looped_axis) left -= i;
  }
  const index_t spacing = (index_t)p.loops[0].spacing;
  const index_t from_step = (index_t)p.loops[0].from_step, to_step = (index_t)p.loops[0].to_step;

  // All loads come before the first store, so that they wait for memory together.
#define COPY_UNITS(type)                                                                    \
  type units[COPY_MOVES];                                                                   \
  UNROLL for (int k = 0; k < COPY_MOVES; ++k) {                                             \
    if (k * spacing < left) units[k] = ((global const type*)from)[from_at + k * from_step]; \
  }                                                                                         \
  UNROLL for (int k = 0; k < COPY_MOVES; ++k) {                                             \
    if (k * spacing < left) ((global type*)to)[to_at + k * to_step] = units[k];             \
  }
  WITH_UNIT((int)p.unit, COPY_UNITS)
}
