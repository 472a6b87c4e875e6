// A tiled matrix product on a CPU, with vectors along the pixels, so the weights are read just as
// they are stored. An item copies DEPTH channels of its 16 pixels to private memory, and runs over
// them with the sums of 6 filters in registers.
//
// The including file defines the macros that pointwise/dense.cl describes, and how x is read:
// a Reader for 8 pixels, start_reading and read_panel.

#include "kernels/convolution/epilogue.cl"
#include "kernels/convolution/panel_cpu.cl"

#define DEPTH 256
#define RUN 6

#if EPILOGUE
// One value of each of the first `count` pixels. If `whole`, they are 8 side by side.
INLINE VEC(STORED(X), 8)
    read_pixels(global const x_t* from, const index_t* starts, int count, bool whole) {
  if (whole) return vload8(0, from + starts[0]);
  x_t lanes[8];
  UNROLL for (int i = 0; i < 8; ++i) lanes[i] = from[starts[MIN(i, count - 1)]];
  return vload8(0, lanes);
}
#endif

// Writes `count` filters of up to 8 pixels from every second vector of `sums`.
INLINE void unpack(PRODUCT_BUFFERS, const sum8* sums, index_t first_pixel, index_t first_filter,
                   int count, const ProductParams* p) {
  const int pixels = MIN(8, p->pixels - first_pixel);
  index_t starts[8];
  UNROLL for (int i = 0; i < 8; ++i) {
    starts[i] = pixel_start(first_pixel + i, p->c.filters, p) + first_filter * STEP;
  }
  if (NHWC && count >= 8) {
    for (int next = 0; next < count; next += 8) {
      const int f = MIN(next, count - 8);
      const Filters8 filters = load_filters_8(bias, table, first_filter + f, &p->c);
      sum8 rows[8];
      UNROLL for (int i = 0; i < 8; ++i) rows[i] = sums[2 * (f + i)];
      transpose(rows);
      UNROLL for (int i = 0; i < 8; ++i) {
        if (i >= pixels) continue;
        VEC(STORED(X), 8) out = ACTIVATE_AND_FINISH(8, rows[i], filters, &p->c);
#if EPILOGUE
        out = epilogue_8(out, vload8(0, other + starts[i] + f), &p->epilogue);
#endif
        vstore8(out, 0, y + starts[i] + f);
      }
    }
    return;
  }
  const bool whole = pixels == 8 && side_by_side(starts);
  for (int f = 0; f < count; ++f) {
    const Filters1 filter = load_filters_1(bias, table, first_filter + f, &p->c);
    VEC(STORED(X), 8) out = ACTIVATE_AND_FINISH(8, sums[2 * f], filter, &p->c);
#if EPILOGUE
    out = epilogue_8(out, read_pixels(other + f * STEP, starts, pixels, whole), &p->epilogue);
#endif
    if (whole) {
      vstore8(out, 0, y + starts[0] + f * STEP);
    } else {
      x_t lanes[8];
      vstore8(out, 0, lanes);
      for (int i = 0; i < pixels; ++i) y[starts[i] + f * STEP] = lanes[i];
    }
  }
}

// Adds `count` channels, from `first_channel` on, to the sums of RUN filters.
INLINE void multiply(BUFFERS, const sum8* panel, index_t first_channel, int count,
                     index_t first_filter, sum8* sums, const ProductParams* p) {
#if KIND(X) >= SINGLE
  global const sum_t* w[RUN];
#else
  sum_t w[RUN][DEPTH];
#endif
  sum8 low[RUN], high[RUN];
  UNROLL for (int j = 0; j < RUN; ++j) {
    const index_t f = MIN(first_filter + j, p->c.filters - 1);
    const Filters1 filter = load_filters_1(bias, table, f, &p->c);
    global const w_t* const row = weights + f * p->channels + first_channel;
#if KIND(X) >= SINGLE
    w[j] = row;
#else
    int c = 0;
    NO_UNROLL for (; c + 8 <= count; c += 8)
        vstore8(W_VALUE(8, vload8(0, row + c), filter), 0, w[j] + c);
    NO_UNROLL for (; c < count; ++c) w[j][c] = W_VALUE(1, row[c], filter);
#endif
    low[j] = first_channel == 0 ? (sum8)START(1, filter) : sums[2 * j];
    high[j] = first_channel == 0 ? (sum8)START(1, filter) : sums[2 * j + 1];
  }
  _Pragma("unroll 2") for (int c = 0; c < count; ++c) {
    UNROLL for (int j = 0; j < RUN; ++j) {
      low[j] = MULTIPLY_ADD(panel[2 * c], (sum8)w[j][c], low[j]);
      high[j] = MULTIPLY_ADD(panel[2 * c + 1], (sum8)w[j][c], high[j]);
    }
  }
  UNROLL for (int j = 0; j < RUN; ++j) {
    sums[2 * j] = low[j];
    sums[2 * j + 1] = high[j];
  }
}

KERNEL KERNEL_NAME(PRODUCT_BUFFERS, params_t params, long first_group) {
  const ProductParams* const p = PRODUCT_OF(&params);
  if (p->pixels == 0) return;
  // Neighbouring items share their filters, which so stay in the cache.
  const index_t pixel_tiles = (p->pixels + CPU_PIXELS - 1) / CPU_PIXELS;
  const index_t first_pixel = GROUP_ID % pixel_tiles * CPU_PIXELS;
  index_t tile = GROUP_ID / pixel_tiles;
  const index_t filter_group = PEEL_FILTER_GROUP(&tile, &params);
  const index_t first_filter = filter_group * GROUP_FILTERS(&params) + tile * p->filter_tile;
  const int filters = MIN(p->filter_tile, GROUP_FILTERS(&params) - tile * p->filter_tile);
  Reader readers[2];
  UNROLL for (int h = 0; h < 2; ++h) {
    start_reading(readers + h, first_pixel + 8 * h, filter_group, &params);
  }

  sum8 panel[2 * DEPTH], sums[2 * CPU_FILTERS];
  for (index_t c = 0; c == 0 || c < p->channels; c += DEPTH) {
    const int count = MIN(DEPTH, p->channels - c);
    NO_UNROLL for (int h = 0; h < 2; ++h) read_panel(x, readers + h, c, count, panel + h, &params);
    for (int f = 0; f < filters; f += RUN) {
      multiply(PASS_BUFFERS, panel, c, count, first_filter + f, sums + 2 * f, p);
    }
  }
  NO_UNROLL for (int h = 0; h < 2 && first_pixel + 8 * h < p->pixels; ++h) {
    unpack(PASS_PRODUCT_BUFFERS, sums + h, first_pixel + 8 * h, first_filter, filters, p);
  }
}
