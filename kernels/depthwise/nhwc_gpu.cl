// depthwise_conv on a GPU: nhwc, with a fixed window. An item keeps the weights of a few
// neighbouring filters and a tile of ROWS x COLUMNS sums for each in registers, and reads each
// pixel of x once for all the outputs that it touches.

#include "kernels/convolution/lanes.cl"
#include "kernels/depthwise/window.cl"

// The item takes `lanes` filters, which read as many channels, or all one `shared` channel.
INLINE void compute_tile(BUFFERS, index_t item, const int lanes, const bool shared,
                         const DepthwiseParams* p) {
  if (item >= (index_t)p->items) return;
  const Place place = place_of(item, p);
  const index_t first = place.block * lanes, top = place.row * ROWS, left = place.column * COLUMNS;
  const Plane plane = plane_of(place.picture, first, p);

  Filters1 filters[LANES];
  sum_t sums[ROWS][COLUMNS][LANES];
  UNROLL for (int l = 0; l < LANES; ++l) {
    if (l >= lanes) continue;
    filters[l] = load_filters_1(bias, table, first + l, &p->c);
    UNROLL for (int i = 0; i < ROWS * COLUMNS; ++i) sums[i / COLUMNS][i % COLUMNS][l] =
        START(1, filters[l]);
  }
  sum_t w[TAPS * TAPS][LANES];
  UNROLL for (int t = 0; t < TAPS * TAPS; ++t) {
    bits_t bits[MAX_LANES];
    read_lanes(bits, advance((global const x_t*)WEIGHT_AT(first, 0), t, (index_t)p->tap_stride),
               lanes, true, 0);
    UNROLL for (int l = 0; l < LANES; ++l) {
      if (l < lanes) w[t][l] = W_VALUE(1, AS(STORED(W), 1, bits[l]), filters[l]);
    }
  }

  global const x_t* columns[SPAN_OF(columns, COLUMNS)];
  bool valid[SPAN_OF(columns, COLUMNS)];
  UNROLL for (int j = 0; j < SPAN_OF(columns, COLUMNS); ++j) {
    index_t column = ORIGIN_OF(columns, left) + j;
    valid[j] = LOCATE(columns, &column);
    columns[j] = x + (plane.x + column * plane.x_step);
  }

  UNROLL for (int i = 0; i < SPAN_OF(rows, ROWS); ++i) {
    index_t row = ORIGIN_OF(rows, top) + i;
    const bool row_valid = LOCATE(rows, &row);
    const index_t pitch = (index_t)p->columns.x_length * plane.x_step;
    sum_t values[SPAN_OF(columns, COLUMNS)][MAX_LANES];
    UNROLL for (int j = 0; j < SPAN_OF(columns, COLUMNS); ++j) {
      read_x(values[j], advance(columns[j], row, pitch), shared ? 1 : lanes, row_valid && valid[j],
             &p->c);
    }
    UNROLL for (int t = 0; t < TAPS * TAPS; ++t) {
      const int above = i - t / TAPS * DILATION, r = above / STRIDE;
      if (above < 0 || above % STRIDE != 0 || r >= ROWS) continue;
      UNROLL for (int k = 0; k < COLUMNS * LANES; ++k) {
        const int j = k / LANES, l = k % LANES;
        if (l >= lanes) continue;
        const sum_t value = values[j * STRIDE + t % TAPS * DILATION][shared ? 0 : l];
        sums[r][j][l] = MULTIPLY_ADD(value, w[t][l], sums[r][j][l]);
      }
    }
  }

  if (ACTIVATES(&p->c)) {
    UNROLL for (int i = 0; i < ROWS * COLUMNS * LANES; ++i) {
      sum_t* const sum = &sums[i / LANES / COLUMNS][i / LANES % COLUMNS][i % LANES];
      if (i % LANES < lanes) *sum = activate_1(*sum, &p->c);
    }
  }
  const index_t y_columns = (index_t)p->columns.y_length;
  const index_t rows_left = (index_t)p->rows.y_length - top, columns_left = y_columns - left;
  global x_t* const to = y + (plane.y + (top * y_columns + left) * plane.y_step);
  UNROLL for (int i = 0; i < ROWS * COLUMNS; ++i) {
    const int r = i / COLUMNS, j = i % COLUMNS;
    x_t out[MAX_LANES];
    UNROLL for (int l = 0; l < LANES; ++l) {
      if (l < lanes) out[l] = FINISH(1, sums[r][j][l], filters[l], &p->c);
    }
    if ((r == 0 || r < rows_left) && (j == 0 || j < columns_left)) {
      write_y(out, advance(to, r * y_columns + j, plane.y_step), lanes);
    }
  }
}

// Any channels, multiplier and weights layout.
KERNEL depthwise_singles(BUFFERS, DepthwiseParams p, long first_group) {
  compute_tile(PASS_BUFFERS, ITEM_ID, 1, false, &p);
}

#if LANES > 1
// Weights in 1hwo, multiplier 1, and a multiple of LANES channels.
KERNEL depthwise_vectors(BUFFERS, DepthwiseParams p, long first_group) {
  compute_tile(PASS_BUFFERS, ITEM_ID, LANES, false, &p);
}

// Weights in 1hwo, and a multiplier that is a multiple of LANES.
KERNEL depthwise_fanned(BUFFERS, DepthwiseParams p, long first_group) {
  compute_tile(PASS_BUFFERS, ITEM_ID, LANES, true, &p);
}
#endif
