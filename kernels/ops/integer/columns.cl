// What both shapes of the integer product share. It multiplies the stored bytes, as u8 and s8, and
// then takes the zero points out:
//   Σ (a - za)(b - zb) = Σ a b + za (depth zb - Σ b) - zb Σ a

#include "kernels/ops/integer/store.cl"

typedef IntegerProductParams Params;

#define PRODUCT_BUFFERS                                                                  \
  INTEGER_BUFFERS, global const int *restrict b, global const int *restrict column_sums, \
      global const uchar *restrict b_zero, global y_t *restrict y

typedef struct {
  index_t job, matrix, top, left;
} Block;

INLINE Block block_of(index_t group, const Params* p) {
  Block block;
  block.left = peel(&group, p->column_tiles) * (index_t)p->column_tile;
  block.top = peel(&group, p->row_tiles) * (index_t)p->row_tile;
  block.matrix = peel(&group, p->matrices);
  block.job = group;
  return block;
}

typedef struct {
  intv offset, zero;
  Rescaling rescaling;
} Columns;

// `count` columns from `left` on.
INLINE Columns columns_of(TERM_BUFFERS, global const int* column_sums, global const uchar* b_zero,
                          Block block, index_t left, int count, int a_zero, const Params* p) {
  const index_t column = block.matrix * (index_t)p->columns + left;
  Columns c;
  c.zero = 0;
  if (p->has_b_zero) {
    const bytev stored = LOAD_COLUMNS(uchar, b_zero, p->b_zero, block.job, column, count);
    c.zero = CONVERT(int, LANES, AS(char, LANES, stored ^ (bytev)(uchar)p->b_flip));
  }
  const intv sums = load_ints(column_sums + block.job * (index_t)p->sums_job + column, 1, count);
  c.offset = a_zero * ((int)p->depth * c.zero - sums) +
             first_sums(TERMS, block.job, column, count, &p->store);
  c.rescaling = rescaling_of(TERMS, block.job, column, count, &p->store);
  return c;
}

// Where a row's window starts, which may be in the border.
typedef struct {
  index_t image, y, x;
} Origin;

INLINE Origin origin_of(index_t row, const Params* p) {
  Origin origin;
  origin.x = peel(&row, p->across.outputs) * (index_t)p->across.stride - (index_t)p->across.before;
  origin.y = peel(&row, p->down.outputs) * (index_t)p->down.stride - (index_t)p->down.before;
  origin.image = row;
  return origin;
}

INLINE index_t place_of_pixel(index_t image, index_t y, index_t x, const Params* p) {
  return ((image * (index_t)p->down.pixels + y) * (index_t)p->across.pixels + x) *
         (index_t)p->a_pixel;
}
