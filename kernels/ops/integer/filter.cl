// A depthwise convolution of bytes, with any window. A unit is one row. With TAPS and STRIDE, it
// reads each pixel of x once for all its windows.

#include "kernels/ops/integer/channels.cl"

#if CPU
#define UNROLL_BY_3 NO_UNROLL
#else
#define UNROLL_BY_3 _Pragma("unroll 3")
#endif
#define FOR_PIXELS UNROLL for (int i = 0; i < PIXELS; ++i)

// Pixel x of the row that starts at `row`. A row of the border has the width 0.
#define PIXEL_AT(x) (inside(x, width) ? pixel_inside(c, row + (x) * (index_t)p->channels) : c->zero)

INLINE void add_row(intv* sums, const Channels* c, index_t tap, index_t row, index_t first,
                    index_t width, const Params* p) {
#if TAPS
  intv factors[TAPS];
  UNROLL for (int t = 0; t < TAPS; ++t) factors[t] = factors_at(c, tap + t, p);
  UNROLL for (int k = 0; k < (PIXELS - 1) * STRIDE + TAPS; ++k) {
    const intv v = PIXEL_AT(first + k);
    FOR_PIXELS {
      const int t = k - i * STRIDE;
      if (t >= 0 && t < TAPS) sums[i] = add_products(sums[i], v, factors[t]);
    }
  }
#else
  NO_UNROLL for (index_t t = 0; t < p->across.taps.value; ++t) {
    const intv factors = factors_at(c, tap + t, p);
    const index_t x = first + t * (index_t)p->across.dilation, stride = p->across.stride;
    FOR_PIXELS sums[i] = add_products(sums[i], PIXEL_AT(x + i * stride), factors);
  }
#endif
}

KERNEL integer_filter(FILTER_BUFFERS, Params params, long first_group) {
  const Params* const p = &params;
  const index_t channels = p->channels, width = p->across.pixels;
  const IntegerStoreParams store = plain_store(&p->store);
  FOR_EACH_UNIT(unit) {
    Corner corner;
    const Channels c = channels_of(x, x_zero, TERMS, weights, weight_sums, unit, &corner, p);
    const index_t top = corner.y * (index_t)p->down.stride - (index_t)p->down.before;
    const index_t first = corner.x * (index_t)p->across.stride - (index_t)p->across.before;
    intv sums[PIXELS];
    FOR_PIXELS sums[i] = c.offset;
    UNROLL_BY_3 for (index_t t = 0; t < (index_t)p->down.taps.value; ++t) {
      const index_t row = top + t * (index_t)p->down.dilation;
      const bool exists = inside(row, p->down.pixels);
      add_row(sums, &c, t * (index_t)p->across.taps.value, exists ? row * width * channels : 0,
              first, exists ? width : 0, p);
    }
    FOR_PIXELS {
      if (corner.x + i >= p->across.outputs.value) continue;
      store_sums(sums[i], c.rescaling, 0, y + corner.place + i * channels, c.count, &store);
    }
  }
}
