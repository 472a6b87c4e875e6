// depthwise_conv on a GPU: summed in floats, with a fixed window. An item keeps the weights of a
// few neighbouring filters and a tile of sums for each in registers, and reads each pixel of x once
// for all the outputs that it touches.

#include "kernels/convolution/lanes.cl"
#include "kernels/ops/depthwise/tile_gpu.cl"

INLINE void compute_tile(BUFFERS, Place place, const Tile tile, const Stage* stage,
                         const DepthwiseParams* p) {
  const int height = tile.height, width = tile.width, lanes = tile.lanes;
  const bool broadcast = tile.broadcast;
  const index_t first = place.block * lanes, top = place.row * height, left = place.column * width;
  const Plane plane = plane_of(place.picture, first, p);

  Filters1 filters[MAX_FILTERS];
  sum_t sums[MAX_ROWS][MAX_COLUMNS][MAX_FILTERS];
  UNROLL for (int l = 0; l < MAX_FILTERS; ++l) {
    if (l >= lanes) continue;
    filters[l] = load_filters_1(bias, table, first + l, &p->c);
    UNROLL for (int i = 0; i < MAX_ROWS * MAX_COLUMNS; ++i)
        sums[i / MAX_COLUMNS][i % MAX_COLUMNS][l] = START(1, filters[l]);
  }
  sum_t w[TAPS * TAPS][MAX_FILTERS];
  UNROLL for (int t = 0; t < TAPS * TAPS; ++t) {
    bits_t bits[MAX_LANES];
    read_lanes(
        bits, ADVANCE((global const x_t*)WEIGHT_AT(first, 0), TAP_INDEX(t), (index_t)p->tap_stride),
        lanes, HAS_TAP(t), 0);
    UNROLL for (int l = 0; l < MAX_FILTERS; ++l) {
      if (l < lanes) w[t][l] = W_VALUE(1, AS(STORED(W), 1, bits[l]), filters[l]);
    }
  }

  global const x_t* columns[SPAN_OF(columns, MAX_COLUMNS)];
  bool valid[SPAN_OF(columns, MAX_COLUMNS)];
  locate_columns(columns, valid, MAX_COLUMNS, x, plane, left, p);

  UNROLL for (int i = 0; i < SPAN_OF(rows, MAX_ROWS); ++i) {
    if (i >= SPAN_OF(rows, height)) continue;
    index_t row = ORIGIN_OF(rows, top) + i;
    const bool row_valid = LOCATE(rows, &row);
    const index_t pitch = (index_t)p->columns.x_length * plane.x_step;
    sum_t values[SPAN_OF(columns, MAX_COLUMNS)][MAX_LANES];
    UNROLL for (int j = 0; j < SPAN_OF(columns, MAX_COLUMNS); ++j) {
      if (j >= SPAN_OF(columns, width)) continue;
      if (tile.staged) {
        values[j][0] = X_VALUE(1, read_staged(stage, i, j), &p->c);
      } else {
        read_x(values[j], ADVANCE(columns[j], row, pitch), broadcast ? 1 : lanes,
               row_valid && valid[j], &p->c);
      }
    }
    UNROLL for (int t = 0; t < TAPS * TAPS; ++t) {
      const int above = i - t / TAPS * DILATION, r = above / STRIDE;
      if (above < 0 || above % STRIDE != 0 || r >= height || !HAS_TAP(t)) continue;
      UNROLL for (int k = 0; k < MAX_COLUMNS * MAX_FILTERS; ++k) {
        const int j = k / MAX_FILTERS, l = k % MAX_FILTERS;
        if (l >= lanes || j >= width) continue;
        const sum_t value = values[j * STRIDE + t % TAPS * DILATION][broadcast ? 0 : l];
        sums[r][j][l] = MULTIPLY_ADD(value, w[t][l], sums[r][j][l]);
      }
    }
  }

  if (ACTIVATES(&p->c)) {
    UNROLL for (int i = 0; i < MAX_ROWS * MAX_COLUMNS * MAX_FILTERS; ++i) {
      sum_t* const sum =
          &sums[i / MAX_FILTERS / MAX_COLUMNS][i / MAX_FILTERS % MAX_COLUMNS][i % MAX_FILTERS];
      if (i % MAX_FILTERS < lanes) *sum = activate_1(*sum, &p->c);
    }
  }
  const index_t y_columns = (index_t)p->columns.y_length;
  const index_t rows_left = (index_t)p->rows.y_length - top, columns_left = y_columns - left;
  global x_t* const to = y + (plane.y + (top * y_columns + left) * plane.y_step);
  UNROLL for (int i = 0; i < MAX_ROWS * MAX_COLUMNS; ++i) {
    const int r = i / MAX_COLUMNS, j = i % MAX_COLUMNS;
    if (r >= height || j >= width) continue;
    x_t out[MAX_LANES];
    UNROLL for (int l = 0; l < MAX_FILTERS; ++l) {
      if (l < lanes) out[l] = FINISH(1, sums[r][j][l], filters[l], &p->c);
    }
    if (tile.staged) {
      write_staged(stage, r, j, out[0]);
    } else if ((r == 0 || r < rows_left) && (j == 0 || j < columns_left)) {
      write_y(out, ADVANCE(to, r * y_columns + j, plane.y_step), lanes);
    }
  }
}
