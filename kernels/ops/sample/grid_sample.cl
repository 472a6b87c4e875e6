// Samples at the points of a grid, with TAPS pixels along each of AXES axes.

#include "kernels/ops/sample/params.h"
#include "kernels/sweep/sweep.cl"

// Far beyond any picture, and within an int.
#define FARTHEST ((number_t)(1 << 30))

// Along one axis. A pixel of -1 is a zero.
typedef struct {
  int pixels[TAPS];
  number_t weights[TAPS];
} Taps;

INLINE int pixel_for(int i, int length, const GridSampleParams* p) {
  if (i >= 0 && i < length) return i;
  if (p->outside == GRID_ZEROS) return -1;
  if (p->outside == GRID_BORDER || length == 1) return i < 0 ? 0 : length - 1;
  // The mirrors are at the centres of the outer pixels, or else at their edges.
  const int edge = !p->align_corners, period = 2 * (length - 1 + edge);
  i = (i < 0 ? -i - edge : i) % period;
  return i < length ? i : period - edge - i;
}

// The cubic of Keys, with a = -3/4, at distances up to 1 and from 1 to 2.
INLINE number_t near_cubic(number_t d) { return (1.25f * d - 2.25f) * d * d + 1; }
INLINE number_t far_cubic(number_t d) { return -0.75f * (d - 1) * (d - 2) * (d - 2); }

INLINE Taps taps_at(number_t point, int length, const GridSampleParams* p) {
  number_t at = p->align_corners ? (point + 1) / 2 * (length - 1) : ((point + 1) * length - 1) / 2;
  at = at > -FARTHEST ? MIN(at, FARTHEST) : -FARTHEST;  // A NaN is outside too.
  const number_t whole = TAPS == 1 ? rint(at) : floor(at), rest = at - whole;
  Taps taps;
  UNROLL for (int t = 0; t < TAPS; ++t) {
    const int offset = t - (TAPS - 1) / 2;
    const number_t distance = offset <= 0 ? rest - offset : offset - rest;
    taps.pixels[t] = pixel_for((int)whole + offset, length, p);
    taps.weights[t] = TAPS == 1          ? 1
                      : TAPS == 2        ? 1 - distance
                      : t == 1 || t == 2 ? near_cubic(distance)
                                         : far_cubic(distance);
  }
  return taps;
}

KERNEL grid_sample(global const x_t* restrict x, global const number_t* restrict grid,
                   global x_t* restrict y, GridSampleParams p, long first_group) {
  const index_t channels = (index_t)p.sweep.width;
  FOR_EACH_STRETCH(s, p.sweep) {
    index_t job = s.row;
    const index_t pixel = peel(&job, p.job_pixels);
    global const number_t* point = grid + job * (index_t)p.grid_stride + pixel * AXES;
    Taps taps[AXES];
    index_t strides[AXES + 1] = {channels};
    UNROLL for (int axis = 0; axis < AXES; ++axis) {
      taps[axis] = taps_at(point[axis], (int)p.lengths[axis], &p);
      strides[axis + 1] = strides[axis] * (index_t)p.lengths[axis];
    }
    const index_t picture =
        job * (index_t)p.x_stride + quotient(pixel, p.picture_pixels) * strides[AXES];
    FOR_EACH_VECTOR(channel, s) {
      numberv sum = 0;
      for (int corner = 0; corner < 1 << TAPS / 2 * AXES; ++corner) {
        index_t at = picture + channel;
        number_t weight = 1;
        bool present = true;
        UNROLL for (int axis = 0; axis < AXES; ++axis) {
          const int t = corner >> TAPS / 2 * axis & (TAPS - 1);
          present &= taps[axis].pixels[t] >= 0;
          at += taps[axis].pixels[t] * strides[axis];
          weight *= taps[axis].weights[t];
        }
        if (present) sum = ADD_PRODUCT(X, load_x(x, at, (index_t)p.end), (numberv)weight, sum);
      }
      store_x(sum, y + s.row * channels + channel, s.stop - channel);
    }
  }
}
