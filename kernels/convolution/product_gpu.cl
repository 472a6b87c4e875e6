// A tiled matrix product on a GPU. A group of SIDE x SIDE items brings DEPTH channels of its pixels
// and filters into local memory, while it multiplies the previous ones. Each item holds 4 or 8
// pixels by 4 or 8 filters, in runs of 4.
//
// The including file defines the macros that pointwise/dense.cl describes, and how x is read:
// a Reader for one item, start_reading and fetch_x.

#include "kernels/convolution/epilogue.cl"
#include "kernels/convolution/fetch_gpu.cl"

// Rows of local memory are 4 longer than a tile, to spread a column over the banks.
#define PITCH(n) (SIDE * (n) + 4)

typedef VEC(SUM, 4) sum4;

// The index in a tile of an item's `i`th pixel or filter.
INLINE int spread(int item, int i) { return i / 4 * 4 * SIDE + item * 4 + i % 4; }

INLINE void read_runs(sum_t* values, local const sum_t* row, int item, const int n) {
  UNROLL for (int i = 0; i < 8; i += 4) {
    if (i < n) vstore4(*(local const sum4*)(row + spread(item, i)), 0, values + i);
  }
}

INLINE void multiply(PRODUCT_BUFFERS, local sum_t* x_tile, local sum_t* w_tile, index_t group,
                     const int pixels, const int filters, const params_t* params) {
  const ProductParams* const p = PRODUCT_OF(params);
  const index_t all_pixels = (index_t)p->pixels, all_filters = (index_t)p->c.filters;
  const index_t channels = (index_t)p->channels;
  const index_t filter_tile = peel(&group, p->filter_tiles);
  const index_t filter_group = PEEL_FILTER_GROUP(&group, params);
  const index_t first_filter =
      filter_group * GROUP_FILTERS(params) + filter_tile * (SIDE * filters);
  const index_t end_filter = (filter_group + 1) * GROUP_FILTERS(params);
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
  Reader reader;
  start_reading(&reader, x, first_pixel, filter_group, pixels, params);
  bits_t x_next[4 * FETCHES(8) + MAX_LANES], w_next[4 * FETCHES(8) + MAX_LANES];
#define FETCH(c)                                       \
  fetch_x(x_next, &reader, c, pixels, x_fill, params); \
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
  const bool aligned = (NHWC ? GROUP_FILTERS(params) : STEP) % 4 == 0;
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
      valid[l] = pixel < all_pixels && f < end_filter;
    }
#if EPILOGUE
    bits_t others[MAX_LANES];
    if (aligned) {
      read_lanes(others, other + at[0], 4, valid[0], 0);
    } else {
      UNROLL for (int l = 0; l < 4; ++l) read_lanes(others + l, other + at[l], 1, valid[l], 0);
    }
    UNROLL for (int l = 0; l < 4; ++l) {
      out[l] = epilogue_1(out[l], AS(STORED(X), 1, others[l]), &p->epilogue);
    }
#endif
    if (aligned) {
      if (valid[0]) write_y(out, y + at[0], 4);
    } else {
      UNROLL for (int l = 0; l < 4; ++l) {
        if (valid[l]) y[at[l]] = out[l];
      }
    }
  }
}

#define DEFINE_KERNEL(pixels, filters)                                                           \
  KERNEL PASTE(KERNEL_NAME, _##pixels##x##filters)(PRODUCT_BUFFERS, params_t p,                  \
                                                   long first_group) {                           \
    local sum4 x_tile[DEPTH * PITCH(pixels) / 4], w_tile[DEPTH * PITCH(filters) / 4];            \
    if (PRODUCT_OF(&p)->plane.value == 0) return;                                                \
    multiply(PASS_PRODUCT_BUFFERS, (local sum_t*)x_tile, (local sum_t*)w_tile, GROUP_ID, pixels, \
             filters, &p);                                                                       \
  }

DEFINE_KERNEL(4, 4)
#if KIND(X) != DOUBLE && SIDE >= 8
DEFINE_KERNEL(8, 4)
DEFINE_KERNEL(8, 8)
#endif
