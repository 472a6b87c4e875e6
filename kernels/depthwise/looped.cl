// depthwise_conv with any window. An item computes LOOPED_ROWS outputs, one below the other.

#include "kernels/depthwise/window.cl"

KERNEL depthwise_looped(BUFFERS, DepthwiseParams params, long first_group) {
  const DepthwiseParams* const p = &params;
  if (ITEM_ID >= (index_t)p->items) return;
  const Place place = place_of(ITEM_ID, p);
  const Plane plane = plane_of(place.picture, place.block, p);
  const Filters1 filter = load_filters_1(bias, table, place.block, &p->c);
  const index_t top = place.row * LOOPED_ROWS, y_rows = (index_t)p->rows.y_length;

  sum_t sums[LOOPED_ROWS];
  UNROLL for (int r = 0; r < LOOPED_ROWS; ++r) sums[r] = START(1, filter);
  for (int ky = 0; ky < TAPS_OF(rows); ++ky) {
    index_t starts[LOOPED_ROWS];
    bool valid[LOOPED_ROWS];
    UNROLL for (int r = 0; r < LOOPED_ROWS; ++r) {
      index_t row = ORIGIN_OF(rows, MIN(top + r, y_rows - 1)) + ky * DILATION_OF(rows);
      valid[r] = LOCATE(rows, &row);
      starts[r] = plane.x + (valid[r] ? row : 0) * (index_t)p->columns.x_length * plane.x_step;
    }
    for (int kx = 0; kx < TAPS_OF(columns); ++kx) {
      index_t column = ORIGIN_OF(columns, place.column) + kx * DILATION_OF(columns);
      const bool column_valid = LOCATE(columns, &column);
      const sum_t w = W_VALUE(1, *WEIGHT_AT(place.block, ky * TAPS_OF(columns) + kx), filter);
      UNROLL for (int r = 0; r < LOOPED_ROWS; ++r) {
        const x_t bits =
            valid[r] && column_valid ? x[starts[r] + column * plane.x_step] : X_ZERO(&p->c);
        sums[r] = MULTIPLY_ADD(X_VALUE(1, bits, &p->c), w, sums[r]);
      }
    }
  }
  UNROLL for (int r = 0; r < LOOPED_ROWS; ++r) {
    const index_t pixel = (top + r) * (index_t)p->columns.y_length + place.column;
    if (top + r < y_rows) y[plane.y + pixel * plane.y_step] = FINISH(1, sums[r], filter, &p->c);
  }
}
