// The sums of one tile of a filter. The includer defines LANES and x_t.

#include "kernels/activation/activation.cl"
#include "kernels/ops/filter/params.h"

#if CPU
#define LOAD_CHANNELS(from) DECODE(X, LANES, LOAD(LANES, from))
#else
#define LOAD_CHANNELS(from) DECODE(X, LANES, LOAD_ALIGNED(STORED(X), LANES, from))
#endif

// `x` is the image, and it, the weights and the bias start at the tile's first channel. `taps` and
// `stride` are those across. Each pixel of x is read once for all the sums that it touches.
INLINE void filter_tile(floatv* sums, global const x_t* x, global const x_t* weights,
                        global const x_t* bias, index_t row, index_t left, const int taps,
                        const int stride, const FilterWindow* f) {
  const index_t channels = f->channels, width = f->across.x_length;
  const index_t top = row * (index_t)f->down.stride - (index_t)f->down.before;
  const index_t first = left * stride - (index_t)f->across.before;
  const index_t end = MIN(top + (index_t)f->down.taps, (index_t)f->down.x_length);
  const floatv start = LOAD_CHANNELS(bias);
  UNROLL for (int j = 0; j < FILTER_PIXELS; ++j) sums[j] = start;
  NO_UNROLL for (index_t line = MAX(top, 0); line < end; ++line) {
    global const x_t* const own = weights + (line - top) * taps * channels;
    global const x_t* const from = x + (line * width + first) * channels;
    floatv w[7];
    UNROLL for (int t = 0; t < 7; ++t) {
      if (t < taps) w[t] = LOAD_CHANNELS(own + t * channels) * (BYTES(X) == 2 ? f->scale : 1);
    }
    UNROLL for (int i = 0; i < 2 * FILTER_PIXELS + 5; ++i) {
      if (i >= (FILTER_PIXELS - 1) * stride + taps) continue;
      const floatv v = inside(first + i, width) ? LOAD_CHANNELS(from + i * channels) : (floatv)0;
      UNROLL for (int j = 0; j < FILTER_PIXELS; ++j) {
        const int t = i - j * stride;
        if (t >= 0 && t < taps) sums[j] = MAD(v, w[t], sums[j]);
      }
    }
  }
}

// The taps and the stride across.
#define FOR_EACH_WINDOW(DO) DO(3, 1) DO(3, 2) DO(5, 1) DO(5, 2) DO(7, 1)
