// A depthwise convolution of bytes on a CPU, with TAPS by TAPS taps and one STRIDE. An item widens
// a block of x, with its border, on one vector of channels. The loops over the taps then need no
// checks.

#include "kernels/ops/integer/channels.cl"

#define TILE 7
#define SPAN(outputs) (((outputs)-1) * STRIDE + TAPS)
#define PITCH SPAN(PIXELS)
#define FOR_TILE UNROLL for (int i = 0; i < TILE; ++i)

INLINE void stage_block(intv* stage, const Channels* c, Corner corner, int height, int width,
                        const Params* p) {
  const index_t channels = p->channels;
  const index_t top = corner.y * STRIDE - p->down.before,
                left = corner.x * STRIDE - p->across.before;
  const int first = clamp(-left, 0L, (long)width),
            end = clamp(p->across.pixels - left, (long)first, (long)width);
  NO_UNROLL for (int r = 0; r < height; ++r, stage += PITCH) {
    int i = 0;
    if (inside(top + r, p->down.pixels)) {
      NO_UNROLL for (; i < first; ++i) stage[i] = c->zero;
      index_t at = ((top + r) * p->across.pixels + left + first) * channels;
      _Pragma("unroll 4") for (; i < end; ++i, at += channels) stage[i] = pixel_inside(c, at);
    }
    NO_UNROLL for (; i < width; ++i) stage[i] = c->zero;
  }
}

INLINE void filter_block(const intv* stage, const Channels* c, int rows, int pixels, global y_t* y,
                         const bool rectifies, const Params* p) {
  const index_t channels = p->channels, y_row = p->across.outputs.value * channels;
  const IntegerStoreParams store = plain_store(&p->store);
  const Rescaling rescaling = rectifies ? for_positive_results(c->rescaling) : c->rescaling;
  intv factors[TAPS * TAPS];
  UNROLL for (int t = 0; t < TAPS * TAPS; ++t) factors[t] = factors_at(c, t, p);
  NO_UNROLL for (int r = 0; r < rows; ++r, stage += STRIDE * PITCH, y += y_row) {
    NO_UNROLL for (int left = 0; left < pixels; left += TILE) {
      intv sums[TILE];
      FOR_TILE sums[i] = c->offset;
      UNROLL for (int t = 0; t < TAPS * TAPS; ++t) {
        FOR_TILE sums[i] = add_products(
            sums[i], stage[t / TAPS * PITCH + (left + i) * STRIDE + t % TAPS], factors[t]);
      }
      global y_t* to = y + left * channels;
      if (left + TILE <= pixels) {
        FOR_TILE store_sums(sums[i], rescaling, 0, to + i * channels, c->count, &store);
      } else {
        FOR_TILE if (left + i < pixels)
            store_sums(sums[i], rescaling, 0, to + i * channels, c->count, &store);
      }
    }
  }
}

KERNEL integer_filter(FILTER_BUFFERS, Params params, long first_group) {
  const Params* const p = &params;
  intv stage[SPAN(ROWS) * PITCH];
  FOR_EACH_UNIT(unit) {
    Corner corner;
    const Channels c = channels_of(x, x_zero, TERMS, weights, weight_sums, unit, &corner, p);
    const int rows = MIN(ROWS, p->down.outputs.value - corner.y);
    const int pixels = MIN(PIXELS, p->across.outputs.value - corner.x);
    stage_block(stage, &c, corner, SPAN(rows), SPAN((pixels + TILE - 1) / TILE * TILE), p);
    if (FIXED_POINT && p->store.least >= 0) {
      filter_block(stage, &c, rows, pixels, y + corner.place, true, p);
    } else {
      filter_block(stage, &c, rows, pixels, y + corner.place, false, p);
    }
  }
}
