// What both shapes of attention share. A vector's lanes are queries, and the includer defines
// LANES.
//
// Each query keeps its highest score so far, and sums that are relative to it: Milakov and
// Gimelshein, "Online normalizer calculation for softmax" (2018).
#include "kernels/ops/attention/params.h"
#include "kernels/ops/map/activations.cl"

typedef STORED(X) x_t;

#define ATTENTION_BUFFERS                                                                   \
  global const x_t *restrict q, global const x_t *restrict k, global const x_t *restrict v, \
      global const x_t *restrict mask, global x_t *restrict y

// Moves each buffer to the start of a head.
#define GO_TO_HEAD(head)                                                          \
  q += p.start.q, k += p.start.k, v += p.start.v;                                 \
  index_t mask_start = p.start.mask;                                              \
  for (int axis = 0; axis <= ATTENTION_OUTER_AXES; ++axis) {                      \
    const index_t i = peel(&head, p.lengths[axis]);                               \
    q += i * p.steps[axis].q, k += i * p.steps[axis].k, v += i * p.steps[axis].v; \
    mask_start += i * p.steps[axis].mask, y += i * p.steps[axis].y;               \
  }

// exp(score - highest).
INLINE floatv weight_of(floatv score, floatv highest) {
  const floatv below = score - (highest == -INFINITY ? (floatv)0 : highest);
  return UNLESS(below < -80.0f, moderate_exp(WITHIN(below, -80.0f, 0.0f)));
}

INLINE VEC(STORED(X), LANES) result_of(floatv sum, floatv weights, bool clear_nans) {
  const floatv result = MATRIX_UNITS ? sum * reciprocal(weights) : sum / weights;
  return ENCODE(X, LANES, clear_nans ? (weights > 0 ? result : (floatv)0) : result);
}
