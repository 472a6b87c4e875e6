// depthwise_conv on a GPU: nchw and oihw, with a fixed window. An item keeps the weights and a tile
// of sums in registers, and reads each row of x once for all the outputs that it touches.

#include "kernels/convolution/lanes.cl"
#include "kernels/ops/depthwise/window.cl"

#define TALLEST MAX(MAX(ROWS_1, ROWS_2), MAX(ROWS_4, ROWS_8))
#define HALO ((TAPS - 1) * DILATION / 2)
// The pixels on either side of a tile are read in vectors of up to so many.
#define HALO_LANES (!ZERO_BORDER || HALO < 2 ? 1 : HALO == 2 ? 2 : 4)

// A tile of `vectors` needs stride 1, rows of whole tiles, and a border of HALO on the left. It
// then reads the pixels under its outputs as one vector.
INLINE void compute_plane_tile(BUFFERS, index_t item, const int width, const int height,
                               const bool vectors, const DepthwiseParams* p) {
  if (item >= (index_t)p->items) return;
  const Place place = place_of(item, p);
  const Plane plane = plane_of(place.picture, place.block, p);
  const Filters1 filter = load_filters_1(bias, table, place.block, &p->c);
  const index_t top = place.row * height, left = place.column * width;

  weights += place.block * TAP_COUNT;
  sum_t w[TAPS * TAPS];
  UNROLL for (int t = 0; t < TAPS * TAPS; ++t) {
    w[t] = HAS_TAP(t) ? W_VALUE(1, weights[TAP_INDEX(t)], filter) : 0;
  }
  sum_t sums[TALLEST][MAX_LANES];
  UNROLL for (int i = 0; i < TALLEST * MAX_LANES; ++i) sums[i / MAX_LANES][i % MAX_LANES] =
      START(1, filter);

  const index_t origin = vectors ? left - HALO : ORIGIN_OF(columns, left);
  const int lanes = vectors ? MIN(width, HALO_LANES) : 1;
  index_t offsets[SPAN_OF(columns, MAX_LANES)];
  bool valid[SPAN_OF(columns, MAX_LANES)];
  UNROLL for (int j = 0; j < SPAN_OF(columns, MAX_LANES); ++j) {
    index_t column = origin + j;
    valid[j] = LOCATE(columns, &column);
    offsets[j] = column - origin;
  }

  global const x_t* const corner = x + (plane.x + origin);
  UNROLL for (int i = 0; i < SPAN_OF(rows, TALLEST); ++i) {
    if (i >= SPAN_OF(rows, height)) continue;
    index_t row = ORIGIN_OF(rows, top) + i;
    const bool row_valid = LOCATE(rows, &row);
    global const x_t* const from = ADVANCE(corner, row, (index_t)p->columns.x_length);
    sum_t storage[SPAN_OF(columns, MAX_LANES) + 2 * MAX_LANES];
    sum_t* const values = storage + HALO_LANES;
    if (vectors) read_x(values + HALO, from + HALO, width, row_valid, &p->c);
    UNROLL for (int j = -HALO_LANES; j < SPAN_OF(columns, MAX_LANES); ++j) {
      const bool halo =
          (j + lanes > 0 && j < HALO) || (j >= HALO + width && j < SPAN_OF(columns, width));
      if (vectors ? halo && (j - HALO) % lanes == 0 : j >= 0 && j < SPAN_OF(columns, width)) {
        const int known = MAX(j, 0);  // A vector lies wholly inside the picture, or wholly outside.
        read_x(values + j, from + (ZERO_BORDER ? j : offsets[known]), lanes,
               row_valid && valid[known], &p->c);
      }
    }
    UNROLL for (int t = 0; t < TAPS * TAPS; ++t) {
      const int above = i - t / TAPS * DILATION, r = above / STRIDE;
      if (above < 0 || above % STRIDE != 0 || r >= height || !HAS_TAP(t)) continue;
      UNROLL for (int j = 0; j < MAX_LANES; ++j) {
        const int at = j * STRIDE + t % TAPS * DILATION;
        if (j < width) sums[r][j] = MULTIPLY_ADD(values[at], w[t], sums[r][j]);
      }
    }
  }

  if (ACTIVATES(&p->c)) {
    UNROLL for (int i = 0; i < TALLEST * MAX_LANES; ++i) {
      const int r = i / MAX_LANES, j = i % MAX_LANES;
      if (r < height && j < width) sums[r][j] = activate_1(sums[r][j], &p->c);
    }
  }
  global x_t* const to = y + (plane.y + top * (index_t)p->columns.y_length + left);
  const index_t rows_left = (index_t)p->rows.y_length - top;
  UNROLL for (int r = 0; r < TALLEST; ++r) {
    if (r >= height) continue;
    x_t out[MAX_LANES];
    UNROLL for (int j = 0; j < MAX_LANES; ++j) out[j] = FINISH(1, sums[r][j], filter, &p->c);
    if (r > 0 && r >= rows_left) continue;
    global x_t* const at = ADVANCE(to, r, (index_t)p->columns.y_length);
    if (vectors) write_y(out, at, width);
    UNROLL for (int j = 0; j < COLUMNS_1; ++j) {
      if (!vectors && (j == 0 || left + j < (index_t)p->columns.y_length)) at[j] = out[j];
    }
  }
}

#define DEFINE_BY(width)                                                                    \
  KERNEL depthwise_by_##width(BUFFERS, DepthwiseParams p, long first_group) {               \
    look_ahead(x, GROUP_ID, p.ahead);                                                       \
    compute_plane_tile(PASS_BUFFERS, ITEM_ID, width == 1 ? COLUMNS_1 : width, ROWS_##width, \
                       width > 1, &p);                                                      \
  }

// Each is named for the pixels that it reads at once.
DEFINE_BY(1)
#if ROWS_2
DEFINE_BY(2)
#endif
#if ROWS_4
DEFINE_BY(4)
#endif
#if ROWS_8
DEFINE_BY(8)
#endif
