// Quantized depthwise_conv on a GPU, in quads: either layout, with a fixed window. An item takes a
// tile of outputs, and gathers each quad from the pixels under its taps.

#include "kernels/ops/depthwise/quads_gpu.cl"
#include "kernels/ops/depthwise/tile_gpu.cl"

// One byte or four, or `fill` if not `valid`.
INLINE uint read_bytes(global const x_t* from, const int lanes, bool valid, uint fill) {
  if (!valid) return fill;
  return lanes == 1 ? LOAD_ALIGNED(uchar, 1, from) : LOAD_ALIGNED(uint, 1, from);
}

INLINE void compute_tile(BUFFERS, Place place, const Tile tile, const Stage* stage,
                         const DepthwiseParams* p) {
  const int height = tile.height, width = tile.width, lanes = tile.lanes;
  const bool broadcast = tile.broadcast;
  const index_t first = place.block * lanes, top = place.row * height, left = place.column * width;
  const Plane plane = plane_of(place.picture, first, p);
  const uint x_zeros = (uchar)p->c.x_zero_point * EACH_BYTE;

  global const x_t* columns[SPAN_OF(columns, MAX_COLUMNS)];
  bool valid[SPAN_OF(columns, MAX_COLUMNS)];
  locate_columns(columns, valid, MAX_COLUMNS, x, plane, left, p);
  uint pixels[SPAN_OF(rows, MAX_ROWS)][SPAN_OF(columns, MAX_COLUMNS)];
  UNROLL for (int i = 0; i < SPAN_OF(rows, MAX_ROWS); ++i) {
    if (i >= SPAN_OF(rows, height)) continue;
    index_t row = ORIGIN_OF(rows, top) + i;
    const bool row_valid = LOCATE(rows, &row);
    const index_t pitch = (index_t)p->columns.x_length * plane.x_step;
    UNROLL for (int j = 0; j < SPAN_OF(columns, MAX_COLUMNS); ++j) {
      if (j >= SPAN_OF(columns, width)) continue;
      pixels[i][j] = tile.staged
                         ? (uchar)read_staged(stage, i, j)
                         : read_bytes(ADVANCE(columns[j], row, pitch), broadcast ? 1 : lanes,
                                      row_valid && valid[j], x_zeros);
    }
  }

  Filters1 filters[4];
  uint w_zeros = 0;
  UNROLL for (int l = 0; l < 4; ++l) {
    if (l >= lanes) continue;
    filters[l] = load_filters_1(bias, table, first + l, &p->c);
    if (!SYMMETRIC_WEIGHTS) w_zeros |= ((int)filters[l].zero_point & 255u) << 8 * l;
  }
  uint taps[TAPS * TAPS];
  UNROLL for (int t = 0; t < TAPS * TAPS; ++t) {
    global const x_t* const from = (global const x_t*)WEIGHT_AT(first, 0);
    taps[t] =
        read_bytes(ADVANCE(from, TAP_INDEX(t), (index_t)p->tap_stride), lanes, HAS_TAP(t), w_zeros);
  }

  uint w[4][TAPS * QUADS], wz[4][QUADS];
  int starts[4];
  float offsets[4];
  UNROLL for (int l = 0; l < 4; ++l) {
    if (l >= lanes) continue;
    const int lane = broadcast ? 0 : l;
    int at_zero = 0;
    UNROLL for (int k = 0; k < TAPS * QUADS; ++k) {
      const int q = k % QUADS, count = TAPS_IN(q);
      const uint used = used_bytes(count, lane);
      const uint quad = gather(taps + k / QUADS * TAPS + 4 * q, 1, count, l);
      w[l][k] = (count == 1 ? quad >> 8 * (l - lane) : quad) & used;
      wz[l][q] = (w_zeros >> 8 * l & 255) * EACH_BYTE & used;
      at_zero = add_products(at_zero, x_zeros, w[l][k]);
      if (!SYMMETRIC_WEIGHTS) at_zero = add_products(at_zero, ~x_zeros, wz[l][q]);
    }
    starts[l] = first_sum(filters[l], at_zero);
    offsets[l] = last_offset(filters[l]);
  }

  const index_t y_columns = (index_t)p->columns.y_length;
  const index_t rows_left = (index_t)p->rows.y_length - top, columns_left = y_columns - left;
  global x_t* const to = y + (plane.y + (top * y_columns + left) * plane.y_step);
  uint outputs[MAX_ROWS * MAX_COLUMNS];
  UNROLL for (int i = 0; i < MAX_ROWS * MAX_COLUMNS; ++i) {
    const int r = i / MAX_COLUMNS, j = i % MAX_COLUMNS;
    if (r >= height || j >= width) continue;
    uint out[4];
    UNROLL for (int l = 0; l < 4; ++l) {
      if (l >= lanes) continue;
      int sum = starts[l];
      UNROLL for (int k = 0; k < TAPS * QUADS; ++k) {
        const int q = k % QUADS;
        const uint* const row = pixels[r * STRIDE + k / QUADS * DILATION];
        const uint quad =
            gather(row + j * STRIDE + 4 * q * DILATION, DILATION, TAPS_IN(q), broadcast ? 0 : l);
        sum = add_products(sum, quad, w[l][k]);
        if (!SYMMETRIC_WEIGHTS) sum = add_products(sum, ~quad, wz[l][q]);
      }
      out[l] = requantize_1(as_float(sum) + offsets[l], filters[l].multiplier, &p->c);
    }
    outputs[i] = lanes == 1 ? out[0] : gather(out, 1, 4, 0);
  }
  UNROLL for (int i = 0; i < MAX_ROWS * MAX_COLUMNS; ++i) {
    const int r = i / MAX_COLUMNS, j = i % MAX_COLUMNS;
    if (r >= height || j >= width) continue;
    global x_t* const at = ADVANCE(to, r * y_columns + j, plane.y_step);
    if (tile.staged) {
      write_staged(stage, r, j, outputs[i]);
    } else if ((r == 0 || r < rows_left) && (j == 0 || j < columns_left)) {
      if (lanes == 1) STORE_ALIGNED(uchar, 1, outputs[i], at);
      if (lanes == 4) STORE_ALIGNED(uint, 1, outputs[i], at);
    }
  }
}
