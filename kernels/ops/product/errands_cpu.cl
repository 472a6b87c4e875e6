// What the CPU's product of f32 does besides multiplying: see errands.h.

#include "kernels/ops/filter/store_cpu.cl"
#include "kernels/ops/product/rows.cl"

// A group takes `row_tile` pixels.
static __attribute__((noinline)) void filter_block(global const float* x,
                                                   global const float* weights,
                                                   global const float* bias, global float* y,
                                                   index_t group, const Params* restrict p) {
  const index_t top = group * p->row_tile;
  store_filtered(x, weights, bias, y, top, MIN(top + p->row_tile, p->rows), &p->filter);
}

// A group adds `row_tile` rows of one matrix in their order, and gives a row of y over `scale`. The
// last of the `column_tiles` also takes the columns that are left over.
static __attribute__((noinline)) void average_block(global const float* restrict x,
                                                    global float* restrict y, index_t group,
                                                    const Params* restrict p) {
  const index_t tile = peel(&group, p->column_tiles), left = tile * p->column_tile;
  const int columns = tile + 1 == p->column_tiles.value ? p->columns - left : p->column_tile;
  y += group * p->columns + left;
  const index_t top = peel(&group, p->row_tiles) * p->row_tile;
  const int rows = MIN(p->row_tile, p->rows - top);
  x += (group * p->rows + top) * p->columns + left;

  // The last vector overlaps the one before it.
#define FOR_COLUMNS \
  NO_UNROLL for (int j = 0, c = 0; j * LANES < columns; ++j, c = MIN(j * LANES, columns - LANES))
  sumv sums[2 * PRODUCT_MEAN_COLUMNS / LANES];
  FOR_COLUMNS sums[j] = vload16(0, x + c);
  int r = 1;
  for (; r + 4 <= rows; r += 4) {
    FOR_COLUMNS {
      sumv sum = sums[j];
      UNROLL for (int i = 0; i < 4; ++i) sum += vload16(0, x + (r + i) * p->columns + c);
      sums[j] = sum;
    }
  }
  NO_UNROLL for (; r < rows; ++r) FOR_COLUMNS sums[j] += vload16(0, x + r * p->columns + c);
  FOR_COLUMNS vstore16(bits_of(sums[j] / p->scale), 0, y + c);
}
