// A depthwise convolution of bytes. A tile is PIXELS neighbours in a row of y, on one vector of
// channels. With TAPS and STRIDE it reads each pixel of x once for all its windows. With WHOLE no
// vector passes the last channel: a CPU's last one then overlaps the one before.

#include "kernels/ops/integer/store.cl"

typedef IntegerFilterParams Params;

#define FOR_PIXELS UNROLL for (int i = 0; i < PIXELS; ++i)

// One vector of channels of one image.
typedef struct {
  global const uchar* x;
  index_t room;  // From there to the end of the buffer.
  global const short* weights;
  int count;
  intv zero, offset;
  Rescaling rescaling;
} Channels;

INLINE intv widened(bytev bits) { return CONVERT(int, LANES, AS(STORED(X), LANES, bits)); }

// `row` is where that row of the image starts.
INLINE intv pixel_at(const Channels* c, index_t row, index_t x, index_t width, index_t channels) {
  if (!inside(x, width)) return c->zero;
  const index_t at = row + x * channels;
  if (WHOLE && !CPU) return widened(LOAD_ALIGNED(uchar, LANES, c->x + at));
  return widened(load_uchars(c->x + at, 1, WHOLE || at + LANES <= c->room ? LANES : c->count));
}

INLINE void add_row(intv* sums, const Channels* c, global const short* weights, index_t row,
                    index_t first, index_t width, const Params* p) {
  const index_t channels = p->channels;
#if TAPS
  intv factors[TAPS];
  UNROLL for (int t = 0; t < TAPS; ++t) {
    factors[t] = as_factors(load_shorts(weights + t * channels, 1, c->count));
  }
  UNROLL for (int k = 0; k < (PIXELS - 1) * STRIDE + TAPS; ++k) {
    const intv v = pixel_at(c, row, first + k, width, channels);
    FOR_PIXELS {
      const int t = k - i * STRIDE;
      if (t >= 0 && t < TAPS) sums[i] = add_products(sums[i], v, factors[t]);
    }
  }
#else
  NO_UNROLL for (index_t t = 0; t < p->across.taps.value; ++t) {
    const intv factors = as_factors(load_shorts(weights + t * channels, 1, c->count));
    const index_t x = first + t * (index_t)p->across.dilation, stride = p->across.stride;
    FOR_PIXELS sums[i] =
        add_products(sums[i], pixel_at(c, row, x + i * stride, width, channels), factors);
  }
#endif
}

// `y` points at these channels of the first pixel of the row.
INLINE void filter_tile(const Channels* c, index_t top, index_t left, global y_t* y,
                        const Params* p) {
  const index_t first = left * (index_t)p->across.stride - (index_t)p->across.before;
  const index_t channels = p->channels, width = p->across.pixels;
  intv sums[PIXELS];
  FOR_PIXELS sums[i] = c->offset;
  NO_UNROLL for (index_t t = 0; t < p->down.taps.value; ++t) {
    const index_t row = top + t * (index_t)p->down.dilation;
    const bool exists = inside(row, p->down.pixels);
    add_row(sums, c, c->weights + t * (index_t)p->across.taps.value * channels,
            exists ? row * width * channels : 0, first, exists ? width : 0, p);
  }
  IntegerStoreParams store = p->store;
  store.has_residual = 0;
  const index_t pixels = p->across.outputs.value - left;
  FOR_PIXELS {
    if (i < pixels)
      store_sums(sums[i], c->rescaling, 0, y + (left + i) * channels, c->count, &store);
  }
}

KERNEL integer_filter(INTEGER_BUFFERS, global const short* restrict weights,
                      global const int* restrict weight_sums, global y_t* restrict y, Params params,
                      long first_group) {
  const Params* const p = &params;
  const index_t first = ITEM_ID * (CPU ? p->units_per_item : 1);
  const index_t end = MIN(first + (CPU ? p->units_per_item : 1), p->units);
  const index_t channels = p->channels;
  NO_UNROLL for (index_t unit = first; unit < end; ++unit) {
    index_t row = unit;
    const index_t own_vector = CPU ? 0 : peel(&row, p->vectors);
    const index_t own_tile = CPU ? 0 : peel(&row, p->tiles);
    index_t job = row;
    const index_t top =
        peel(&job, p->down.outputs) * (index_t)p->down.stride - (index_t)p->down.before;
    const index_t image = peel(&job, p->job_images);
    const index_t start = job * (index_t)p->x_job +
                          image * (index_t)p->down.pixels * (index_t)p->across.pixels * channels;
    Channels c;
    c.zero = widened((bytev)x_zero[job * (index_t)p->x_zero_job]);
    NO_UNROLL for (index_t v = 0; v < (CPU ? p->vectors.value : 1); ++v) {
      index_t channel = (own_vector + v) * LANES;
      if (WHOLE && CPU) channel = MIN(channel, channels - LANES);
      c.count = WHOLE ? LANES : MIN(LANES, channels - channel);
      c.x = x + start + channel, c.room = p->x_count - start - channel;
      c.weights = weights + channel;
      c.offset = -c.zero * load_ints(weight_sums + channel, 1, c.count) +
                 first_sums(TERMS, job, channel, c.count, &p->store);
      c.rescaling = rescaling_of(TERMS, job, channel, c.count, &p->store);
      global y_t* const to = y + row * (index_t)p->across.outputs.value * channels + channel;
      NO_UNROLL for (index_t tile = 0; tile < (CPU ? p->tiles.value : 1); ++tile) {
        filter_tile(&c, top, (own_tile + tile) * PIXELS, to, p);
      }
    }
  }
}
