// Copies matrices from a view into panels.

#include "kernels/common/types.cl"
#include "kernels/ops/product/params.h"

INLINE index_t follow_axes(index_t index, int first, int end, const PackParams* p) {
  index_t place = 0;
  for (int axis = first; axis < end; ++axis) {
    place += peel(&index, p->axes[axis].length) * (index_t)p->axes[axis].step;
  }
  return place;
}

KERNEL pack_panels(global const STORED(X) * restrict x, global STORED(X) * restrict y, PackParams p,
                   long first_group) {
  // A CPU's item takes whole lines, and a GPU's one element.
  const index_t first = CPU ? ITEM_ID * (index_t)p.lines_per_item : ITEM_ID / PANEL;
  const index_t end = MIN(first + (index_t)p.lines_per_item, (index_t)p.lines);
  for (index_t line = first; line < end; ++line) {
    index_t matrix = line;
    const index_t k = peel(&matrix, p.depth), left = peel(&matrix, p.panels) * PANEL;
    const index_t start = (index_t)p.start + follow_axes(k, 0, p.depth_axes, &p) +
                          follow_axes(matrix, p.depth_axes, p.all_axes, &p);
    if (CPU && p.column_step == 1 && left + PANEL <= p.columns) {
      STORE(PANEL, LOAD(PANEL, x + start + left), y + line * PANEL);
      continue;
    }
    for (int i = 0; i < (CPU ? PANEL : 1); ++i) {
      const index_t lane = CPU ? i : ITEM_ID % PANEL, column = left + lane;
      y[line * PANEL + lane] = column < p.columns ? x[start + column * (index_t)p.column_step] : 0;
    }
  }
}
