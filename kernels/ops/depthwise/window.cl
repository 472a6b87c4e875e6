// The window and the border. With FIXED, the window is TAPS x TAPS with one STRIDE and DILATION,
// and loops over it unroll. Otherwise it comes from the parameters, which must be in scope as `p`.
// A PARTIAL window fills only the top left of the TAPS x TAPS.

#include "kernels/common/border.cl"
#include "kernels/common/lookahead.cl"
#include "kernels/convolution/arithmetic.cl"
#include "kernels/ops/depthwise/params.h"

#if FIXED
#define TAPS_OF(axis) TAPS
#define STRIDE_OF(axis) STRIDE
#define DILATION_OF(axis) DILATION
#define UNROLL_IF_FIXED UNROLL
#else
#define TAPS_OF(axis) ((int)p->axis.taps)
#define STRIDE_OF(axis) ((index_t)p->axis.stride)
#define DILATION_OF(axis) ((index_t)p->axis.dilation)
#define UNROLL_IF_FIXED
#endif

// Whether tap t of the TAPS x TAPS exists, and its place among a filter's weights.
#if PARTIAL
#define HAS_TAP(t) ((t) / TAPS < (int)p->rows.taps && (t) % TAPS < (int)p->columns.taps)
#define TAP_INDEX(t) ((t) / TAPS * (int)p->columns.taps + (t) % TAPS)
#define TAP_COUNT ((int)p->rows.taps * (int)p->columns.taps)
#else
#define HAS_TAP(t) true
#define TAP_INDEX(t) (t)
#define TAP_COUNT (TAPS * TAPS)
#endif

// Unrolling both loops of a large window runs out of registers on a CPU.
#if FIXED && TAPS <= 3
#define UNROLL_IF_SMALL UNROLL
#else
#define UNROLL_IF_SMALL NO_UNROLL
#endif

// The inputs that n neighbouring outputs read.
#define SPAN_OF(axis, n) (((n)-1) * STRIDE_OF(axis) + (TAPS_OF(axis) - 1) * DILATION_OF(axis) + 1)

// Where the window of an output begins.
#define ORIGIN_OF(axis, output) ((output)*STRIDE_OF(axis) - (index_t)p->axis.before)

// Moves an index in a border that is not zero into the picture. Tells whether to read there.
#define LOCATE(axis, i) locate(i, (index_t)p->axis.x_length, (int)p->pad_mode)
INLINE bool locate(index_t* i, index_t length, int mode) {
  if (ZERO_BORDER) return inside(*i, length);
  *i = mode == EDGE ? fold(EDGE, *i, length) : fold(REFLECT, *i, length);
  return true;
}

// One filter of one picture, in either layout.
typedef struct {
  index_t x, y;            // Offsets of the first pixel.
  index_t x_step, y_step;  // From one pixel to the next.
} Plane;

INLINE Plane plane_of(index_t picture, index_t filter, const DepthwiseParams* p) {
  const index_t channels = (index_t)p->channels, filters = (index_t)p->c.filters;
  const index_t x_pixels = (index_t)p->rows.x_length * (index_t)p->columns.x_length;
  const index_t y_pixels = (index_t)p->rows.y_length * (index_t)p->columns.y_length;
  const index_t channel = quotient(filter, p->multiplier);
  const Plane interleaved = {picture * x_pixels * channels + channel,
                             picture * y_pixels * filters + filter, channels, filters};
  const Plane planar = {(picture * channels + channel) * x_pixels,
                        (picture * filters + filter) * y_pixels, 1, 1};
  return NHWC ? interleaved : planar;
}

// Finds the top of each column of a plane that `count` outputs from `left` on read.
INLINE void locate_columns(global const x_t** columns, bool* valid, const int count,
                           global const x_t* x, Plane plane, index_t left,
                           const DepthwiseParams* p) {
  UNROLL_IF_FIXED for (int j = 0; j < SPAN_OF(columns, count); ++j) {
    index_t column = ORIGIN_OF(columns, left) + j;
    valid[j] = LOCATE(columns, &column);
    columns[j] = x + (plane.x + column * plane.x_step);
  }
}

// Where an item's tile lies. Neighbouring items take neighbouring memory.
typedef struct {
  index_t picture, block, row, column;
} Place;

INLINE Place place_of(index_t item, const DepthwiseParams* p) {
  Place place;
  if (NHWC) place.block = peel(&item, p->blocks);
  place.column = peel(&item, p->columns.tiles);
  place.row = peel(&item, p->rows.tiles);
  if (!NHWC) place.block = peel(&item, p->blocks);
  place.picture = item;
  return place;
}

#define WEIGHT_AT(filter, tap) \
  (weights + (filter) * (index_t)p->filter_stride + (tap) * (index_t)p->tap_stride)
