// pointwise_conv on a GPU: a tiled matrix product. A group of SIDE x SIDE items brings DEPTH
// channels of its pixels and filters into local memory, while it multiplies the previous ones. Each
// item holds 4 or 8 pixels by 4 or 8 filters, in runs of 4.

#include "kernels/convolution/lanes.cl"
#include "kernels/pointwise/pixels.cl"

#define DEPTH 16
// Rows of local memory are 4 longer than a tile, to spread a column over the banks.
#define PITCH(n) (SIDE * (n) + 4)
// Each item fetches 4 values at a time, so many times for a tile with n per item.
#define FETCHES(n) (DEPTH * (n) / (4 * SIDE))

typedef VEC(SUM, 4) sum4;

// Fetches 4 neighbouring channels from each of some rows of x (nhwc) or of the weights.
INLINE void fetch_rows(bits_t* bits, global const bits_t* matrix, index_t first_row, index_t rows,
                       index_t first_channel, const int n, bits_t fill, const PointwiseParams* p) {
  const index_t channels = (index_t)p->channels, c = first_channel + LOCAL_ID % 4 * 4;
  UNROLL for (int i = 0; i < FETCHES(8); ++i) {
    if (i >= FETCHES(n)) continue;
    const index_t row = MIN(first_row + (LOCAL_ID + i * GROUP_SIZE) / 4, rows - 1);
    global const bits_t* const from = matrix + (row * channels + c);
    if (channels % 4 == 0) {
      read_lanes(bits + 4 * i, from, 4, c < channels, fill);
    } else {
      UNROLL for (int k = 0; k < 4; ++k) bits[4 * i + k] = c + k < channels ? from[k] : fill;
    }
  }
}

// Fetches channels of one pixel of x (nchw).
INLINE void fetch_planes(bits_t* bits, global const bits_t* pixel, index_t first_channel,
                         const int n, bits_t fill, const PointwiseParams* p) {
  UNROLL for (int i = 0; i < 4 * FETCHES(8); ++i) {
    const index_t c = first_channel + (LOCAL_ID + i * GROUP_SIZE) / (SIDE * n);
    if (i < 4 * FETCHES(n)) bits[i] = c < (index_t)p->channels ? pixel[c * STEP] : fill;
  }
}

// The index in a tile of an item's `i`th pixel or filter.
INLINE int spread(int item, int i) { return i / 4 * 4 * SIDE + item * 4 + i % 4; }

INLINE void read_runs(sum_t* values, local const sum_t* row, int item, const int n) {
  UNROLL for (int i = 0; i < 8; i += 4) {
    if (i < n) vstore4(*(local const sum4*)(row + spread(item, i)), 0, values + i);
  }
}

INLINE void multiply(BUFFERS, local sum_t* x_tile, local sum_t* w_tile, index_t group,
                     const int pixels, const int filters, const PointwiseParams* p) {
  const index_t all_pixels = (index_t)p->pixels, all_filters = (index_t)p->c.filters;
  const index_t channels = (index_t)p->channels;
  const index_t first_filter = peel(&group, p->filter_tiles) * (SIDE * filters);
  const index_t first_pixel = group * (SIDE * pixels);
  // Neighbouring items hold what is neighbouring in y.
  const int pixel_item = NHWC ? LOCAL_ID / SIDE : LOCAL_ID % SIDE;
  const int filter_item = NHWC ? LOCAL_ID % SIDE : LOCAL_ID / SIDE;

  sum_t sums[8][8];
  UNROLL for (int j = 0; j < 8; ++j) {
    const index_t f = MIN(first_filter + spread(filter_item, j), all_filters - 1);
    const sum_t start = j < filters ? START(1, load_filters_1(bias, table, f, &p->c)) : 0;
    UNROLL for (int i = 0; i < 8; ++i) sums[i][j] = start;
  }

  // Channels past the last are zero in x, so they add nothing.
  const bits_t x_fill = QUANTIZED ? p->c.x_zero_point : 0;
  const index_t own_pixel = MIN(first_pixel + LOCAL_ID % (SIDE * pixels), all_pixels - 1);
  global const bits_t* const x_bits =
      (global const bits_t*)x + (NHWC ? 0 : pixel_start(own_pixel, channels, p));
  bits_t x_next[4 * FETCHES(8) + MAX_LANES], w_next[4 * FETCHES(8) + MAX_LANES];
#define FETCH(c)                                                                       \
  if (NHWC) fetch_rows(x_next, x_bits, first_pixel, all_pixels, c, pixels, x_fill, p); \
  if (!NHWC) fetch_planes(x_next, x_bits, c, pixels, x_fill, p);                       \
  fetch_rows(w_next, (global const bits_t*)weights, first_filter, all_filters, c, filters, 0, p)

  FETCH(0);
  for (index_t c = 0; c < channels; c += DEPTH) {
    UNROLL for (int i = 0; i < 4 * FETCHES(8); ++i) {
      const int row = (LOCAL_ID + i / 4 * GROUP_SIZE) / 4, k = LOCAL_ID % 4 * 4 + i % 4;
      const int flat = LOCAL_ID + i * GROUP_SIZE;
      const int at = NHWC ? k * PITCH(pixels) + row
                          : flat / (SIDE * pixels) * PITCH(pixels) + flat % (SIDE * pixels);
      if (i < 4 * FETCHES(pixels)) x_tile[at] = X_VALUE(1, AS(STORED(X), 1, x_next[i]), &p->c);
      if (i < 4 * FETCHES(filters)) {
        const index_t f = MIN(first_filter + row, all_filters - 1);
        w_tile[k * PITCH(filters) + row] =
            W_VALUE(1, AS(STORED(W), 1, w_next[i]), load_filters_1(bias, table, f, &p->c));
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FETCH(c + DEPTH);
    UNROLL for (int k = 0; k < DEPTH; ++k) {
      sum_t a[8], b[8];
      read_runs(a, x_tile + k * PITCH(pixels), pixel_item, pixels);
      read_runs(b, w_tile + k * PITCH(filters), filter_item, filters);
      UNROLL for (int t = 0; t < 64; ++t) {
        const int i = t / 8, j = t % 8;
        if (i < pixels && j < filters) sums[i][j] = MULTIPLY_ADD(a[i], b[j], sums[i][j]);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  if (ACTIVATES(&p->c)) {
    UNROLL for (int t = 0; t < 64; ++t) sums[t / 8][t % 8] = activate_1(sums[t / 8][t % 8], &p->c);
  }
  // Runs of 4 lie along the filters in nhwc, and along the pixels in nchw.
  const bool aligned = (NHWC ? all_filters : STEP) % 4 == 0;
  UNROLL for (int t = 0; t < 16; ++t) {
    const int i = NHWC ? t / 2 : t % 2 * 4, j = NHWC ? t % 2 * 4 : t / 2;
    if (i >= pixels || j >= filters) continue;
    x_t out[MAX_LANES];
    index_t at[4];
    bool valid[4];
    UNROLL for (int l = 0; l < 4; ++l) {
      const index_t pixel = first_pixel + spread(pixel_item, i) + (NHWC ? 0 : l);
      const index_t f = first_filter + spread(filter_item, j) + (NHWC ? l : 0);
      const Filters1 filter = load_filters_1(bias, table, MIN(f, all_filters - 1), &p->c);
      out[l] = FINISH(1, NHWC ? sums[i][j + l] : sums[i + l][j], filter, &p->c);
      at[l] = pixel_start(pixel, all_filters, p) + f * STEP;
      valid[l] = pixel < all_pixels && f < all_filters;
    }
    if (aligned) {
      if (valid[0]) write_y(out, y + at[0], 4);
    } else {
      UNROLL for (int l = 0; l < 4; ++l) {
        if (valid[l]) y[at[l]] = out[l];
      }
    }
  }
}

#define DEFINE_KERNEL(pixels, filters)                                                            \
  KERNEL pointwise_##pixels##x##filters(BUFFERS, PointwiseParams p, long first_group) {           \
    local sum4 x_tile[DEPTH * PITCH(pixels) / 4], w_tile[DEPTH * PITCH(filters) / 4];             \
    multiply(PASS_BUFFERS, (local sum_t*)x_tile, (local sum_t*)w_tile, GROUP_ID, pixels, filters, \
             &p);                                                                                 \
  }

DEFINE_KERNEL(4, 4)
#if KIND(X) != DOUBLE
DEFINE_KERNEL(8, 4)
DEFINE_KERNEL(8, 8)
#endif
