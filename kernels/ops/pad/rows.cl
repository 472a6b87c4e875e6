// Where the elements of a padded tensor come from.

#include "kernels/common/border.cl"
#include "kernels/common/types.cl"
#include "kernels/ops/pad/params.h"

typedef STORED(X) x_t;

// Stands for an offset into x where y holds the constant.
#define FILL (-1)

// The offset in x of the row that row `row` of y reads.
INLINE index_t source_row(index_t row, const PadParams* p) {
  index_t offset = (index_t)p->x_start;
  bool fill = false;
  UNROLL for (int a = 0; a < MAX_OUTER_AXES; ++a) {
    if (a >= (int)p->rank) break;
    const index_t length = (index_t)p->outer[a].x_length;
    index_t i = peel(&row, p->outer[a].y_length) - (index_t)p->outer[a].before;
    if (MODE == CONSTANT) {
      fill |= !inside(i, length);
    } else {
      i = fold(MODE, i, length);
    }
    offset += (fill ? 0 : i) * (index_t)p->outer[a].x_stride;
  }
  return fill ? FILL : offset;
}

// The offset in x of the element at `column` of a row of y that reads the row at `start`.
INLINE index_t source(index_t start, index_t column, const PadParams* p) {
  const index_t shifted = column - (index_t)p->left;
  if (MODE == CONSTANT) {
    return start != FILL && inside(shifted, (index_t)p->x_row) ? start + shifted : FILL;
  }
  if (inside(shifted, (index_t)p->x_row)) return start + shifted;
  const index_t within = peel(&column, p->block);
  const index_t block = fold(MODE, column - (index_t)p->before, (index_t)p->x_blocks);
  return start + block * (index_t)p->block.value + within;
}

INLINE x_t element(global const x_t* x, index_t offset, const PadParams* p) {
  return MODE == CONSTANT && offset == FILL ? (x_t)p->value : x[offset];
}

#if MODE == CONSTANT
// For the rare tensor whose channels each have a zero point of their own to fill with.
KERNEL pad_zero_points(global const x_t* restrict x, global const long* restrict zero_points,
                       global x_t* restrict y, PadParams p, long first_group) {
#if !CPU
#define SPAN 1
#endif
  const index_t end = MIN((ITEM_ID + 1) * SPAN, (index_t)p.count);
  for (index_t index = ITEM_ID * SPAN; index < end; ++index) {
    index_t row = index, runs = quotient(index, p.run);
    const index_t column = peel(&row, p.row);
    const index_t offset = source(source_row(row, &p), column, &p);
    y[index] = offset == FILL ? (x_t)zero_points[peel(&runs, p.period)] : x[offset];
  }
}
#endif
