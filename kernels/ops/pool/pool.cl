// Pools. A vector runs along the channels of one pixel, so all its lanes have the same window.

#define GPU_VECTORS
#include "kernels/ops/pool/params.h"
#include "kernels/sweep/sweep.cl"

// The taps of a window that lie inside x, along one axis.
typedef struct {
  index_t first, end, step;
} Taps;

// Of the taps from `start` on.
INLINE index_t taps_below(index_t limit, index_t start, const PoolAxisParams* a) {
  if (limit <= start) return 0;
  return MIN(quotient(limit - start - 1, a->dilation) + 1, (index_t)a->taps);
}

// Takes this axis off the number of a pixel of y, and multiplies `counted` by its part of a mean's
// divisor.
INLINE Taps taps_along(const PoolAxisParams* a, index_t* pixel, number_t* counted) {
  const index_t start = peel(pixel, a->outputs) * (index_t)a->stride - (index_t)a->before;
  const index_t step = (index_t)a->dilation.value;
  if (METHOD == POOL_MEAN) {
    *counted *= taps_below((index_t)a->counted_to, start, a) -
                taps_below((index_t)a->counted_from, start, a);
  }
  const Taps taps = {start + taps_below(0, start, a) * step,
                     start + taps_below((index_t)a->length, start, a) * step, step};
  return taps;
}

#define FOR_EACH_TAP(i, taps) NO_UNROLL for (index_t i = taps.first; i < taps.end; i += taps.step)

#define FOR_EACH_THIRD(i, taps) \
  NO_UNROLL for (index_t i = taps.first; i < taps.end; i += 3 * taps.step)
#define TAP_AFTER(i, count, taps) MIN(i + (count)*taps.step, taps.end - taps.step)

#if METHOD == POOL_NORM
INLINE numberv raised(numberv v, long power) {
  return power == 2 ? v * v : power == 1 ? magnitude(v) : pow(magnitude(v), (numberv)power);
}

INLINE numberv root(numberv v, long power) {
  return power == 2 ? sqrt(v) : power == 1 ? v : pow(v, (numberv)(1 / (number_t)power));
}
#endif

#if METHOD == POOL_MAX && !CPU
INLINE numberv higher(numberv a, numberv b) {
#if NVIDIA >= 8 && IS_FLOAT(X) && BYTES(X) <= 4
#define RAISE(lane) asm("max.NaN.f32 %0, %0, %1;" : "+f"(a.lane) : "f"(b.lane))
  RAISE(x);
  RAISE(y);
  RAISE(z);
  RAISE(w);
  return a;
#else
  return above(a, b) ? a : b;
#endif
}
#endif

#define MEAN_OF_BYTES (METHOD == POOL_MEAN && !IS_FLOAT(X))
#if MEAN_OF_BYTES
DEFINE_ACCESS(floats, float)
typedef float y_t;
#else
typedef x_t y_t;
#endif

KERNEL pool(global const x_t* restrict x, global y_t* restrict y, global long* restrict indices,
            PoolParams p, long first_group) {
  const index_t channels = (index_t)p.sweep.width;
  const index_t depth = (index_t)p.axes[0].length, height = (index_t)p.axes[1].length,
                width = (index_t)p.axes[2].length;
  FOR_EACH_STRETCH(s, p.sweep) {
    index_t picture = s.row;
    number_t counted = 1;
    const Taps across = taps_along(&p.axes[2], &picture, &counted);
    const Taps down = taps_along(&p.axes[1], &picture, &counted);
    const Taps deep = taps_along(&p.axes[0], &picture, &counted);
    FOR_EACH_VECTOR(channel, s) {
      numberv result = METHOD <= POOL_MAX_AND_INDEX ? (number_t)LOWEST_NUMBER : 0;
      longv found = -1;
      bool done = false;
#if METHOD == POOL_MAX && !CPU
      // Nine loads are in flight at once. Those past the window repeat its last tap.
      done = channels % LANES == 0;
      if (done) FOR_EACH_TAP(d, deep) FOR_EACH_THIRD(h, down) FOR_EACH_THIRD(w, across) {
          numberv v[9];
          UNROLL for (int i = 0; i < 9; ++i) {
            const index_t line = (picture * depth + d) * height + TAP_AFTER(h, i / 3, down);
            const index_t pixel = line * width + TAP_AFTER(w, i % 3, across);
            v[i] = LOAD_ALIGNED_X(x + (pixel * channels + channel));
          }
          UNROLL for (int i = 0; i < 9; ++i) result = higher(v[i], result);
        }
#endif
      if (!done) FOR_EACH_TAP(d, deep) FOR_EACH_TAP(h, down) {
          const index_t line = ((picture * depth + d) * height + h) * width;
          numberv sum = 0;  // A sum for each line bounds the rounding error of a large window.
          FOR_EACH_TAP(w, across) {
            const numberv v = load_x(x, (line + w) * channels + channel, (index_t)p.end);
#if METHOD == POOL_MEAN
            sum += v;
#elif METHOD == POOL_NORM
            sum += raised(v, p.power);
#else
            const maskv wins = above(v, result);
            result = wins ? v : result;
            const longv index =
                d * p.axes[0].index_step + h * p.axes[1].index_step + w * p.axes[2].index_step;
            found = CONVERT(long, LANES, wins) | (found < 0) ? index : found;
#endif
          }
          if (METHOD >= POOL_MEAN) result += sum;
        }
      const index_t at = s.row * channels + channel;
#if METHOD == POOL_MEAN && !MEAN_OF_BYTES
      result /= counted;
#elif METHOD == POOL_NORM
      result = root(result, p.power);
#elif METHOD == POOL_MAX_AND_INDEX
      index_t job = picture;
      const longv plane =
          CONVERT(long, LANES, LANE_NUMBERS) + (peel(&job, p.job_pictures) * channels + channel);
      store_longs(found < 0 ? found : plane * (depth * height * width) + found, indices + at,
                  s.stop - channel);
#endif
#if MEAN_OF_BYTES
      store_floats(CONVERT(float, LANES, result) / (float)counted, y + at, s.stop - channel);
#else
      store_x(result, y + at, s.stop - channel);
#endif
    }
  }
}
