// The product on a CPU. An item takes a block of y. For each part of the depth it stages the
// block's rows, and multiplies them by one strip of b after another.

#define LANES 16
#include "kernels/ops/product/strip_cpu.cl"
#if RELAYS
#include "kernels/common/relay_cpu.cl"
#endif
#define ERRANDS (RELAYS && KIND(X) == SINGLE)
#if ERRANDS
#include "kernels/ops/product/errands_cpu.cl"
#endif

// Most rows follow from the one before them, with no division.
INLINE void list_rows(Row* rows, Row start, index_t top, int count, const Params* p) {
  for (int r = 0; r < count;) {
    index_t number = top + r;
    const index_t along = p->row_axes > 0 ? peel(&number, p->axes[0].length) : 0;
    const int end = p->row_axes > 0 ? MIN(count, r + p->axes[0].length.value - along) : count;
    const index_t stride = p->windows > 0 ? p->window[0].stride : 0;
    const index_t a_step = p->windows > 0 ? stride * p->window[0].step : 0;
    NO_UNROLL for (Row row = row_of_matrix(start, top + r, p); r < end; ++r) {
      rows[r] = row;
      move_row(&row, 1, 0, p);
      row.origin[0] += stride, row.a += a_step;
    }
  }
}

static __attribute__((noinline)) void compute_block(PRODUCT_BUFFERS, FEED_BUFFERS, index_t matrix,
                                                    const Params* restrict p) {
  const index_t left = peel(&matrix, p->column_tiles) * p->column_tile;
  const index_t top = peel(&matrix, p->row_tiles) * p->row_tile;
  const int row_count = MIN(p->row_tile, p->rows - top);
  const int columns = MIN(p->column_tile, p->columns - left);
  const Row start = start_of_matrix(matrix, p);
  Row rows[PRODUCT_ROWS];
  list_rows(rows, start, top, row_count, p);

  sum_t stage[16 + PRODUCT_ROWS * STAGE_PITCH] __attribute__((aligned(64)));
  sumv sums[PRODUCT_SUMS / PANEL];
  TileSource sources[PRODUCT_ROWS / TILE_ROWS];
  const index_t b_pitch = p->depth * PANEL;
  b += start.b + left * p->depth;
  Strip s = {{0}, {bias, residual, y, p}, rows, sources, row_count};
  for (index_t k = 0; k < p->depth; k += p->part) {
    Part part;
    describe_part(&part, k, MIN(p->part, p->depth - k), p);
    stage_part(sources, stage + 16, a, feed_weights, feed_bias, rows, top, row_count, &part, p);
    s.first = k == 0, s.last = k + part.depth == p->depth;
    for (int done = 0, panels; done * PANEL < columns; done += panels) {
      // Strips of about the same width, since a narrow one is slow.
      const int rest = (columns + PANEL - 1) / PANEL - done;
      const int strips = (rest + STRIP_PANELS - 1) / STRIP_PANELS;
      panels = (rest + strips - 1) / strips;
      if (TAKES_HALVES && rest == 2 && columns - done * PANEL <= PANEL * 3 / 2) panels = 2;
      global const x_t* const packed = b + done * b_pitch + k * PANEL;
#if BYTES(X) == 2
      sum_t numbers[STRIP_PANELS * PANEL * PRODUCT_DEPTH] __attribute__((aligned(64)));
      s.b = numbers, s.pitch = PANEL * PRODUCT_DEPTH;
      NO_UNROLL for (int j = 0; j < panels; ++j) {
        NO_UNROLL for (int i = 0; i < part.depth; ++i) {
          vstore16(VALUE_OF(16, vload16(i, packed + j * b_pitch)), i, numbers + j * s.pitch);
        }
      }
#else
      s.b = packed, s.pitch = b_pitch;
#endif
      s.sums = sums + (s.first && s.last ? 0 : done * p->row_tile);
      s.left = left + done * PANEL, s.columns = columns - done * PANEL;
      if (s.last && p->stores_plainly) prepare_stores(&s, done, panels);
      multiply_strip(&s, panels);
    }
  }
}

INLINE void run_group(PRODUCT_BUFFERS, FEED_BUFFERS, index_t group, const Params* p) {
#if ERRANDS
  if (p->task == PRODUCT_TASK_FILTER) filter_block(a, feed_weights, feed_bias, y, group, p);
  if (p->task == PRODUCT_TASK_MEAN) average_block(a, y, group, p);
#endif
  if (p->task == 0) compute_block(a, b, bias, residual, y, feed_weights, feed_bias, group, p);
}

KERNEL product(PRODUCT_BUFFERS, FEED_BUFFERS, Params p, long first_group) {
#if RELAYS
  Runner r = {(const RelayTable*)p.relay, GROUP_ID};
  for (index_t group; p.relay != 0 && (group = take_group(&r)) >= 0; end_group(&r)) {
    run_group(BUFFER_OF(&r, 0), BUFFER_OF(&r, 1), BUFFER_OF(&r, 2), BUFFER_OF(&r, 3),
              BUFFER_OF(&r, 4), BUFFER_OF(&r, 5), BUFFER_OF(&r, 6), group,
              (const Params*)LEG_OF(&r)->params);
  }
#endif
  if (p.rows > 0) run_group(a, b, bias, residual, y, feed_weights, feed_bias, GROUP_ID, &p);
}
