// Sums the taps that fall on each pixel of a transposed convolution. A CPU's item adds whole pixels
// in y, and a GPU's has one element.

#include "kernels/common/types.cl"
#include "kernels/ops/product/params.h"

typedef STORED(X) x_t;

// The pixel of x whose tap falls on pixel `at` of y, or -1.
INLINE index_t source_of(index_t at, index_t tap, OverlapAxis axis) {
  index_t pixel = at + (index_t)axis.before - tap * (index_t)axis.dilation;
  return pixel >= 0 && peel(&pixel, axis.stride) == 0 && pixel < (index_t)axis.x_length ? pixel
                                                                                        : -1;
}

#define FOR_EACH_SOURCE(i)                                                       \
  for (index_t tap##i = 0, pixel##i; tap##i < (index_t)p.axes[i].taps; ++tap##i) \
    if ((pixel##i = source_of(at[i], tap##i, p.axes[i])) >= 0)

KERNEL overlap_windows(global const x_t* restrict x, global const x_t* restrict bias,
                       global x_t* restrict y, OverlapParams p, long first_group) {
  const index_t filters = p.filters.value, groups = p.groups.value, channels = groups * filters;
  const index_t taps = p.axes[0].taps * p.axes[1].taps * p.axes[2].taps;
  const index_t first = ITEM_ID * (index_t)p.units_per_item;
  const index_t end = MIN(first + (index_t)p.units_per_item, (index_t)p.units);
  for (index_t unit = first; unit < end; ++unit) {
    index_t job = unit, at[PRODUCT_WINDOWS];
    const index_t filter = CPU ? 0 : peel(&job, p.filters), group = CPU ? 0 : peel(&job, p.groups);
    UNROLL for (int i = 0; i < PRODUCT_WINDOWS; ++i) at[i] = peel(&job, p.axes[i].y_length);
    const index_t image = peel(&job, p.images);
    const index_t biases = job * (index_t)p.bias_job_stride + group * filters + filter;
#if CPU
    global x_t* const sums = y + unit * channels;
    for (index_t c = 0; c < channels; ++c) sums[c] = p.has_bias ? bias[biases + c] : 0;
#else
    x_t sum = p.has_bias ? bias[biases] : 0;
#endif
    FOR_EACH_SOURCE(2) FOR_EACH_SOURCE(1) FOR_EACH_SOURCE(0) {
      const index_t row = (image * p.axes[2].x_length + pixel2) * p.axes[1].x_length + pixel1;
      const index_t pixel = row * p.axes[0].x_length + pixel0;
      const index_t tap = (tap2 * p.axes[1].taps + tap1) * p.axes[0].taps + tap0;
      global const x_t* from = x + job * (index_t)p.x_job_stride +
                               ((pixel * groups + group) * taps + tap) * filters + filter;
#if CPU
      for (global x_t* to = sums; to < sums + channels; to += filters, from += taps * filters) {
        index_t f = 0;
        NO_UNROLL for (; f + 8 <= filters; f += 8) {
          vstore8(vload8(0, to + f) + vload8(0, from + f), 0, to + f);
        }
        NO_UNROLL for (; f < filters; ++f) to[f] += from[f];
      }
#else
      sum += *from;
#endif
    }
#if !CPU
    y[unit] = sum;
#endif
  }
}
