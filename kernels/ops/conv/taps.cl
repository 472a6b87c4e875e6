// Which element of x each term of a convolution's sum reads.

#include "kernels/common/border.cl"
#include "kernels/ops/conv/params.h"

// What the tiled products ask for. pointwise/dense.cl describes each.
#define KERNEL_NAME conv
typedef ConvParams params_t;
#define PRODUCT_OF(params) (&(params)->product)
#define GROUP_FILTERS(params) ((index_t)(params)->group_filters)
#define PEEL_FILTER_GROUP(tile, params) peel(tile, (params)->groups)

// In x: the pixels of a picture, and the steps to the next channel and to the next pixel.
#define X_PLANE(p) ((index_t)(p)->rows.x_length * (index_t)(p)->columns.x_length)
#define CHANNEL_STEP(p) (NHWC ? 1 : X_PLANE(p))
#define PIXEL_STEP(p) (NHWC ? (index_t)(p)->x_channels : 1)

// The window of one pixel of y.
typedef struct {
  index_t start;  // The offset of its picture's first pixel, at the first channel of the group.
  index_t top;
  index_t left;
} Window;

// Pixels past the last repeat it.
INLINE Window window_of(index_t pixel, index_t filter_group, const ConvParams* p) {
  pixel = MIN(pixel, (index_t)p->product.pixels - 1);
  Window window;
  window.left =
      peel(&pixel, p->columns.y_length) * (index_t)p->columns.stride - (index_t)p->columns.before;
  window.top = peel(&pixel, p->rows.y_length) * (index_t)p->rows.stride - (index_t)p->rows.before;
  window.start = pixel * X_PLANE(p) * (index_t)p->x_channels +
                 filter_group * (index_t)p->group_channels.value * CHANNEL_STEP(p);
  return window;
}

// One term of a sum: its place in any window, and its channel within the group.
typedef struct {
  index_t down;
  index_t right;
  index_t channel;
  bool exists;
} Term;

INLINE Term term_of(index_t k, const ConvParams* p) {
  Term term;
  term.exists = k < (index_t)p->product.channels;
  if (!term.exists) k = 0;  // A tap past the last could overflow.
  term.channel = peel(&k, p->group_channels);
  term.right = peel(&k, p->columns.taps) * (index_t)p->columns.dilation;
  term.down = k * (index_t)p->rows.dilation;
  return term;
}

// As fold(), for EDGE and REFLECT. It has no division, since the GPU's kernels hold many copies.
INLINE index_t into_picture(index_t i, const ConvAxis* axis, int mode) {
  if (mode == EDGE) return fold_once(EDGE, i, (index_t)axis->x_length);
  i = MAX(i, -i);
  const index_t phase = peel(&i, axis->period);
  return MIN(phase, (index_t)axis->period.value - phase);
}
