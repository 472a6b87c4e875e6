// The sums of one tile of a filter on a CPU. The includer defines LANES and x_t.

#include "kernels/activation/activation.cl"
#include "kernels/ops/filter/params.h"

// The sums and a row of weights must fit the registers.
#ifdef __AVX512F__
#define TILE_LANES 16
#else
#define TILE_LANES 8
#endif
typedef VEC(float, TILE_LANES) tilev;

#define LOAD_CHANNELS(from) DECODE(X, TILE_LANES, LOAD(TILE_LANES, from))
#define FOR_PIXELS(j) UNROLL for (int j = 0; j < FILTER_PIXELS; ++j)

// The part of x that a tile reads, and the weights for its first line.
typedef struct {
  global const x_t *x, *weights;
  index_t lines, channels;
  index_t line_step;
  uint inside;  // A bit for each pixel of a line.
} Patch;

#define PATCH_PIXELS(taps, stride) ((FILTER_PIXELS - 1) * (stride) + (taps))

// From channel `c` on. `taps` and `stride` are those across. Each pixel of x is read once for all
// the sums that it touches. Only so many `ends` of a line can be outside the image.
INLINE void filter_tile(tilev* sums, const Patch* patch, index_t c, const int taps,
                        const int stride, const int ends, float scale) {
  const index_t channels = patch->channels;
  global const x_t *x = patch->x + c, *weights = patch->weights + c;
  NO_UNROLL for (index_t line = 0; line < patch->lines; ++line, x += patch->line_step) {
    tilev w[7];
    UNROLL for (int t = 0; t < 7; ++t) {
      if (t >= taps) continue;
      w[t] = LOAD_CHANNELS(weights) * (BYTES(X) == 2 ? scale : 1);
      weights += channels;
    }
    UNROLL for (int i = 0; i < 2 * FILTER_PIXELS + 5; ++i) {
      if (i >= PATCH_PIXELS(taps, stride)) continue;
      const bool known = i >= ends && i < PATCH_PIXELS(taps, stride) - ends;
      const tilev v =
          known || (patch->inside >> i & 1) ? LOAD_CHANNELS(x + i * channels) : (tilev)0;
      FOR_PIXELS(j) {
        const int t = i - j * stride;
        if (t >= 0 && t < taps) sums[j] = ADD_PRODUCT(f32, v, w[t], sums[j]);
      }
    }
  }
}

// The taps and the stride across.
#define FOR_EACH_WINDOW(DO) DO(3, 1) DO(3, 2) DO(5, 1) DO(5, 2) DO(7, 1)
