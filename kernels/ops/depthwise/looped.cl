// depthwise_conv with any window. An item computes LOOPED_ROWS outputs, one below the other.

#include "kernels/ops/depthwise/window.cl"

#define CHUNK 4

// A value of x, in a column that LOCATE has passed. Without one, or in a border of zeros, it is 0.
INLINE sum_t value_at(global const x_t* column, index_t row, const DepthwiseParams* p) {
  const index_t pitch = (index_t)p->columns.x_length * (NHWC ? (index_t)p->channels : 1);
  const bool valid = LOCATE(rows, &row) && column != 0;
  const x_t bits = valid ? column[row * pitch] : X_ZERO(&p->c);
  return X_VALUE(1, bits, &p->c);
}

// Adds one column of taps, where the outputs' windows are one row apart: each value of x is read
// once, and slides past the sums.
INLINE void add_sliding(sum_t* sums, global const x_t* column, index_t top,
                        global const w_t* weights, Filters1 filter, const DepthwiseParams* p) {
  const index_t origin = ORIGIN_OF(rows, top);
  sum_t values[LOOPED_ROWS - 1 + CHUNK];
  UNROLL for (int i = 0; i < LOOPED_ROWS - 1; ++i) values[i] = value_at(column, origin + i, p);
  for (int ky = 0; ky < TAPS_OF(rows); ky += CHUNK) {
    sum_t w[CHUNK];
    UNROLL for (int k = 0; k < CHUNK; ++k) {
      const int tap = MIN(ky + k, TAPS_OF(rows) - 1);
      values[LOOPED_ROWS - 1 + k] = value_at(column, origin + LOOPED_ROWS - 1 + tap, p);
      w[k] = W_VALUE(1, *WEIGHT_AT(0, tap * TAPS_OF(columns)), filter);
    }
    UNROLL for (int i = 0; i < CHUNK * LOOPED_ROWS; ++i) {
      const int k = i / LOOPED_ROWS, r = i % LOOPED_ROWS;
      if (ky + k < TAPS_OF(rows)) sums[r] = MULTIPLY_ADD(values[k + r], w[k], sums[r]);
    }
    UNROLL for (int i = 0; i < LOOPED_ROWS - 1; ++i) values[i] = values[i + CHUNK];
  }
}

// Adds one tap.
INLINE void add_tap(sum_t* sums, global const x_t* column, index_t top, int ky, sum_t w,
                    const DepthwiseParams* p) {
  UNROLL for (int r = 0; r < LOOPED_ROWS; ++r) {
    const index_t origin = ORIGIN_OF(rows, MIN(top + r, (index_t)p->rows.y_length - 1));
    sums[r] = MULTIPLY_ADD(value_at(column, origin + ky * DILATION_OF(rows), p), w, sums[r]);
  }
}

KERNEL depthwise_looped(BUFFERS, DepthwiseParams params, long first_group) {
  const DepthwiseParams* const p = &params;
  if (ITEM_ID >= (index_t)p->items) return;
  const Place place = place_of(ITEM_ID, p);
  const Plane plane = plane_of(place.picture, place.block, p);
  const Filters1 filter = load_filters_1(bias, table, place.block, &p->c);
  const index_t top = place.row * LOOPED_ROWS;

  sum_t sums[LOOPED_ROWS];
  UNROLL for (int r = 0; r < LOOPED_ROWS; ++r) sums[r] = START(1, filter);
  // On a CPU the taps go row by row, as in the other kernels. On a GPU no other kernel takes these
  // windows, so they may go column by column.
  for (int outer = 0; outer < (CPU ? TAPS_OF(rows) * TAPS_OF(columns) : TAPS_OF(columns));
       ++outer) {
    const int kx = CPU ? outer % TAPS_OF(columns) : outer;
    index_t at = ORIGIN_OF(columns, place.column) + kx * DILATION_OF(columns);
    global const x_t* const column = LOCATE(columns, &at) ? x + (plane.x + at * plane.x_step) : 0;
    if (!CPU && STRIDE_OF(rows) == 1 && DILATION_OF(rows) == 1 && TAPS_OF(rows) > 1) {
      add_sliding(sums, column, top, WEIGHT_AT(place.block, kx), filter, p);
      continue;
    }
    const int first = CPU ? outer / TAPS_OF(columns) : 0;
    for (int ky = first; ky < (CPU ? first + 1 : TAPS_OF(rows)); ++ky) {
      const w_t bits = *WEIGHT_AT(place.block, ky * TAPS_OF(columns) + kx);
      add_tap(sums, column, top, ky, W_VALUE(1, bits, filter), p);
    }
  }
  UNROLL for (int r = 0; r < LOOPED_ROWS; ++r) {
    const index_t pixel = (top + r) * (index_t)p->columns.y_length + place.column;
    if (top + r < (index_t)p->rows.y_length) {
      y[plane.y + pixel * plane.y_step] = ACTIVATE_AND_FINISH(1, sums[r], filter, &p->c);
    }
  }
}
