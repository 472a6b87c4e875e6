// depthwise_conv on a GPU: nchw, with a fixed window. An item keeps the weights and a tile of sums
// in registers, and reads each row of x once for all the outputs that it touches.

#include "kernels/convolution/lanes.cl"
#include "kernels/depthwise/window.cl"

#define MAX_ROWS MAX(MAX(ROWS_1, ROWS_2), MAX(ROWS_4, ROWS_8))
#define HALO ((TAPS - 1) * DILATION / 2)

// A tile wider than 1 needs stride 1, rows of whole tiles, and a border of HALO on the left. It
// then reads the pixels under its outputs as one vector.
INLINE void compute_tile(BUFFERS, index_t item, const int width, const int height,
                         const DepthwiseParams* p) {
  if (item >= (index_t)p->items) return;
  const Place place = place_of(item, p);
  const Plane plane = plane_of(place.picture, place.block, p);
  const Filters1 filter = load_filters_1(bias, table, place.block, &p->c);
  const index_t top = place.row * height, left = place.column * width;

  sum_t w[TAPS * TAPS];
  UNROLL for (int t = 0; t < TAPS * TAPS; ++t) w[t] =
      W_VALUE(1, *WEIGHT_AT(place.block, t), filter);
  sum_t sums[MAX_ROWS][MAX_LANES];
  UNROLL for (int i = 0; i < MAX_ROWS * MAX_LANES; ++i) sums[i / MAX_LANES][i % MAX_LANES] =
      START(1, filter);

  const index_t origin = width > 1 ? left - HALO : ORIGIN_OF(columns, left);
  index_t offsets[SPAN_OF(columns, MAX_LANES)];
  bool valid[SPAN_OF(columns, MAX_LANES)];
  UNROLL for (int j = 0; j < SPAN_OF(columns, MAX_LANES); ++j) {
    index_t column = origin + j;
    valid[j] = LOCATE(columns, &column);
    offsets[j] = column - origin;
  }

  UNROLL for (int i = 0; i < SPAN_OF(rows, MAX_ROWS); ++i) {
    if (i >= SPAN_OF(rows, height)) continue;
    index_t row = ORIGIN_OF(rows, top) + i;
    const bool row_valid = LOCATE(rows, &row);
    global const x_t* const from = x + (plane.x + row * (index_t)p->columns.x_length + origin);
    sum_t values[SPAN_OF(columns, MAX_LANES) + MAX_LANES];
    if (width > 1) read_x(values + HALO, from + HALO, width, row_valid, &p->c);
    UNROLL for (int j = 0; j < SPAN_OF(columns, MAX_LANES); ++j) {
      if (j < SPAN_OF(columns, width) && (width == 1 || j < HALO || j >= HALO + width)) {
        read_x(values + j, from + offsets[j], 1, row_valid && valid[j], &p->c);
      }
    }
    UNROLL for (int t = 0; t < TAPS * TAPS; ++t) {
      const int above = i - t / TAPS * DILATION, r = above / STRIDE;
      if (above < 0 || above % STRIDE != 0 || r >= height) continue;
      UNROLL for (int j = 0; j < MAX_LANES; ++j) {
        if (j < width) sums[r][j] = MULTIPLY_ADD(values[j + t % TAPS * DILATION], w[t], sums[r][j]);
      }
    }
  }

  UNROLL for (int r = 0; r < MAX_ROWS; ++r) {
    if (r >= height) continue;
    x_t lanes[MAX_LANES];
    UNROLL for (int j = 0; j < MAX_LANES; ++j) lanes[j] = FINISH(1, sums[r][j], filter, &p->c);
    if (top + r < (index_t)p->rows.y_length) {
      write_y(lanes, y + (plane.y + (top + r) * (index_t)p->columns.y_length + left), width);
    }
  }
}

#define DEFINE_KERNEL(width)                                                  \
  KERNEL depthwise_by_##width(BUFFERS, DepthwiseParams p, long first_group) { \
    compute_tile(PASS_BUFFERS, ITEM_ID, width, ROWS_##width, &p);             \
  }

DEFINE_KERNEL(1)
#if ROWS_2
DEFINE_KERNEL(2)
#endif
#if ROWS_4
DEFINE_KERNEL(4)
#endif
#if ROWS_8
DEFINE_KERNEL(8)
#endif
