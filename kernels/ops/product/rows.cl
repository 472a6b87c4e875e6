// What both shapes of the product share: its types, where a row lies, and how sums become y.
// The includer defines LANES.

#include "kernels/activation/activation.cl"
#include "kernels/ops/product/params.h"

#if IS_FLOAT(X)
#if KIND(X) == DOUBLE
#define SUM double
#else
#define SUM float
#endif
#define VALUE_OF(n, bits) DECODE(X, n, bits)
#define MULTIPLY_ADD(a, b, sum) ADD_PRODUCT(X, a, b, sum)
#else
#define SUM STORED(X)
#define VALUE_OF(n, bits) (bits)
#define MULTIPLY_ADD(a, b, sum) ((a) * (b) + (sum))
#endif

#ifndef TERM_WINDOWS  // The most spatial axes.
#define TERM_WINDOWS PRODUCT_WINDOWS
#endif

// Only such sums have a scale and an activation.
#define SUMS_F32 (IS_FLOAT(X) && KIND(X) != DOUBLE)

typedef STORED(X) x_t;
typedef SUM sum_t;
typedef VEC(STORED(X), LANES) xv;
typedef VEC(SUM, LANES) sumv;
typedef MatrixProductParams Params;

#define STORE_BUFFERS \
  global const x_t *restrict bias, global const x_t *restrict residual, global x_t *restrict y
#define PRODUCT_BUFFERS global const x_t *restrict a, global const x_t *restrict b, STORE_BUFFERS

// Where a row starts in each buffer. A window may start far outside, so `a` wraps around.
typedef struct {
  uindex_t a;
  index_t b, bias, residual, y;
  index_t origin[PRODUCT_WINDOWS];
} Row;

INLINE void move_row(Row* row, index_t i, int axis, const Params* p) {
  row->a += i * (index_t)p->axes[axis].a;
  row->b += i * (index_t)p->axes[axis].b;
  row->bias += i * (index_t)p->axes[axis].bias;
  row->residual += i * (index_t)p->axes[axis].residual;
  row->y += i * (index_t)p->axes[axis].y;
}

INLINE Row start_of_matrix(index_t matrix, const Params* p) {
  Row row = {p->a_start, 0, p->bias_start, p->residual_start, 0, {0, 0, 0}};
  for (int axis = p->row_axes; axis < p->all_axes; ++axis) {
    move_row(&row, peel(&matrix, p->axes[axis].length), axis, p);
  }
  return row;
}

INLINE Row row_of_matrix(Row row, index_t number, const Params* p) {
  UNROLL for (int axis = 0; axis < PRODUCT_WINDOWS; ++axis) {
    if (axis >= p->windows) continue;
    const index_t i = peel(&number, p->axes[axis].length);
    move_row(&row, i, axis, p);
    row.origin[axis] = i * (index_t)p->window[axis].stride - (index_t)p->window[axis].before;
    row.a += (uindex_t)row.origin[axis] * (uindex_t)p->window[axis].step;
  }
  for (int axis = p->windows; axis < p->row_axes; ++axis) {
    move_row(&row, axis + 1 == p->row_axes ? number : peel(&number, p->axes[axis].length), axis, p);
  }
  return row;
}

// One tap of the window: how far it is from the origin, in pixels and in elements.
typedef struct {
  index_t shift[PRODUCT_WINDOWS];
  uindex_t a;
} Tap;

INLINE Tap tap_at(index_t number, const Params* p) {
  Tap tap = {{0, 0, 0}, 0};
  UNROLL for (int axis = 0; axis < TERM_WINDOWS; ++axis) {
    tap.shift[axis] = peel(&number, p->window[axis].taps) * (index_t)p->window[axis].dilation;
    tap.a += (uindex_t)tap.shift[axis] * (uindex_t)p->window[axis].step;
  }
  return tap;
}

#define TAP_IS_INSIDE(row, tap, axis) \
  inside((row).origin[axis] + (tap).shift[axis], (index_t)p->window[axis].pixels)

INLINE sumv read_addend(global const x_t* from, index_t step, int count, const Params* p) {
  if (CPU && step == 1 && count == LANES) return VALUE_OF(LANES, LOAD(LANES, from));
  if (!CPU && p->stores_vectors) return VALUE_OF(LANES, LOAD_ALIGNED(STORED(X), LANES, from));
  x_t lanes[LANES];
#if CPU
  NO_UNROLL
#endif
  for (int i = 0; i < LANES; ++i) lanes[i] = from[MIN(i, count - 1) * step];
  return VALUE_OF(LANES, LOAD(LANES, lanes));
}

// `count` columns of a row, from 1 to LANES, before the activation.
INLINE sumv with_addends(global const x_t* bias, global const x_t* residual, sumv v, const Row* row,
                         index_t column, int count, const Params* p) {
  const index_t bias_step = p->bias_step, residual_step = p->residual_step;
  v *= (sum_t)p->scale;
  if (p->has_bias) v += read_addend(bias + row->bias + column * bias_step, bias_step, count, p);
  if (!p->has_residual) return v;
  return v +
         read_addend(residual + row->residual + column * residual_step, residual_step, count, p);
}

INLINE xv bits_of(sumv v) {
#if SUMS_F32
  return ENCODE(X, LANES, NVIDIA ? v : with_one_nan(v));  // NVIDIA's arithmetic has only one.
#elif IS_FLOAT(X)
  return v != v ? (sumv)as_float(0x7fc00000) : v;
#else
  return v;
#endif
}
