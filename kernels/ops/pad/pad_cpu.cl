// pad on a CPU. Each item writes SPAN elements of y, row by row, copying runs with vectors.

#include "kernels/ops/pad/rows.cl"

#define N (32 / BYTES(X))
#define NARROW_BORDER 32

INLINE void store_vector(uint8 v, global x_t* to) {
  vstore16(as_uchar16(v.lo), 0, (global uchar*)to);
  vstore16(as_uchar16(v.hi), 1, (global uchar*)to);
}

INLINE uint8 load_vector(global const x_t* from) {
  global const uchar* const bytes = (global const uchar*)from;
  return (uint8)(as_uint4(vload16(0, bytes)), as_uint4(vload16(1, bytes)));
}

// The last vector of a run overlaps the one before it.
INLINE void copy_run(global const x_t* from, global x_t* to, index_t count) {
  if (count < N) {
    NO_UNROLL for (index_t i = 0; i < count; ++i) to[i] = from[i];
    return;
  }
  for (index_t i = 0; i < count - N; i += N) store_vector(load_vector(from + i), to + i);
  store_vector(load_vector(from + count - N), to + count - N);
}

INLINE void fill_run(x_t value, global x_t* to, index_t count) {
  if (count < N) {
    NO_UNROLL for (index_t i = 0; i < count; ++i) to[i] = value;
    return;
  }
  const ulong repeated = value * (ULONG_MAX / MOST(X));
  const uint8 v = as_uint8((ulong4)repeated);
  for (index_t i = 0; i < count - N; i += N) store_vector(v, to + i);
  store_vector(v, to + count - N);
}

// Writes the columns from `column` up to `end` of the border of a row.
INLINE void write_border(global const x_t* x, index_t start, global x_t* row, index_t column,
                         index_t end, const PadParams* p) {
  if (MODE == CONSTANT) {
    fill_run((x_t)p->value, row + column, end - column);
    return;
  }
  while (column < end) {
    index_t block = column;
    const index_t within = peel(&block, p->block);
    const index_t count = MIN(p->block.value - within, end - column);
    block = fold(MODE, block - p->before, p->x_blocks);
    copy_run(x + start + block * p->block.value + within, row + column, count);
    column += count;
  }
}

KERNEL pad(global const x_t* restrict x, global x_t* restrict y, PadParams p, long first_group) {
  const index_t length = p.row.value, stop = MIN((GROUP_ID + 1) * SPAN, p.count);
  index_t row = GROUP_ID * SPAN;
  index_t column = peel(&row, p.row);
  index_t start = 0;
  // A narrow border is the same in every row, and too costly to work out for each.
  const index_t right = p.left + p.x_row, border = length - p.x_row;
  const bool narrow = MODE != CONSTANT && border <= NARROW_BORDER;
  index_t columns[NARROW_BORDER];
  NO_UNROLL for (int i = 0; narrow && i < border; ++i) {
    columns[i] = source(0, i < p.left ? i : i + p.x_row, &p);
  }
  index_t following = 0;  // Rows to come that read the next row of x, and need no looking up.
  for (; row * length < stop; ++row, column = 0) {
    if (following > 0) {
      --following;
      start += start == FILL ? 0 : p.outer[0].x_stride;
    } else {
      start = source_row(row, &p);
      index_t rest = row;
      const index_t i = peel(&rest, p.outer[0].y_length) - p.outer[0].before;
      following = inside(i, p.outer[0].x_length) ? p.outer[0].x_length - 1 - i : 0;
    }
    global x_t* const to = y + row * length;
    const index_t end = MIN(length, stop - row * length);
    if (narrow && column == 0 && end == length) {
      global const x_t* const from = x + start;
      NO_UNROLL for (int i = 0; i < p.left; ++i) to[i] = from[columns[i]];
      copy_run(from, to + p.left, p.x_row);
      NO_UNROLL for (int i = p.left; i < border; ++i) to[i + p.x_row] = from[columns[i]];
      continue;
    }
    const index_t copy_from = MIN(MAX(p.left, column), end);
    const index_t copy_to = start == FILL ? copy_from : MIN(MAX(right, column), end);
    write_border(x, start, to, column, copy_from, &p);
    copy_run(x + start + copy_from - p.left, to + copy_from, copy_to - copy_from);
    write_border(x, start, to, copy_to, end, &p);
  }
}
