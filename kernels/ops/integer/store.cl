// How sums become y, as IntegerEnding says. The includer defines LANES.

#include "kernels/common/floats.cl"
#include "kernels/common/types.cl"
#include "kernels/ops/integer/fixed_point.cl"
#include "kernels/ops/integer/lanes.cl"
#include "kernels/ops/integer/params.h"

typedef STORED(Y) y_t;

#if FIXED_POINT
typedef int term_t;
#else
typedef float term_t;
#endif

#define TERM_BUFFERS                                                          \
  global const term_t *restrict scales, global const term_t *restrict biases, \
      global const int *restrict shifts
#define TERMS scales, biases, shifts
#define INTEGER_BUFFERS                                                              \
  global const uchar *restrict x, global const uchar *restrict x_zero, TERM_BUFFERS, \
      global const uchar *restrict residual

#define LOAD_COLUMNS(type, buffer, operand, job, column, count)                            \
  load_##type##s(                                                                          \
      buffer + (job) * (index_t)(operand).job_stride + (column) * (index_t)(operand).step, \
      (operand).step, count)

// What the sums of these columns start from.
INLINE intv first_sums(TERM_BUFFERS, index_t job, index_t column, int count,
                       const IntegerStoreParams* p) {
#if FIXED_POINT
  return LOAD_COLUMNS(int, biases, p->bias, job, column, count);
#else
  return 0;
#endif
}

// A copy that the stores cannot change, and that the compiler knows to have no residual.
INLINE IntegerStoreParams plain_store(const IntegerStoreParams* p) {
  IntegerStoreParams copy = *p;
  copy.has_residual = 0;
  return copy;
}

#if FIXED_POINT
typedef FixedPoint Rescaling;

// It saves the choice by sign, where all that is negative is clipped.
INLINE Rescaling for_positive_results(Rescaling r) {
  r.half_below = r.half_above;
  return r;
}

INLINE Rescaling rescaling_of(TERM_BUFFERS, index_t job, index_t column, int count,
                              const IntegerStoreParams* p) {
  return fixed_point_of(LOAD_COLUMNS(int, scales, p->scale, 0, column, count),
                        LOAD_COLUMNS(int, shifts, p->scale, 0, column, count));
}

INLINE void store_sums(intv sum, Rescaling r, global const uchar* residual, global y_t* y,
                       int count, const IntegerStoreParams* p) {
  store_uchars(bytes_within(times_fixed_point(sum, r), p->least, p->most, p->zero_point), y, count);
}

#else
typedef struct {
  floatv scale, bias;
} Rescaling;

INLINE Rescaling for_positive_results(Rescaling r) { return r; }

INLINE Rescaling rescaling_of(TERM_BUFFERS, index_t job, index_t column, int count,
                              const IntegerStoreParams* p) {
  Rescaling r = {(floatv)0, (floatv)0};
  if (KIND(Y) == SIGNED) return r;
  r.scale = LOAD_COLUMNS(float, scales, p->scale, job, column, count);
  r.bias = LOAD_COLUMNS(float, biases, p->bias, job, column, count);
  return r;
}

// A NaN stays in an f32.
INLINE floatv within(floatv v, floatv least, floatv most) {
  v = least > v ? least : v;
  return most < v ? most : v;
}

INLINE floatv rescaled(intv sum, Rescaling r, floatv least, floatv most) {
  return within(ADD_PRODUCT(f32, CONVERT(float, LANES, sum), r.scale, r.bias), least, most);
}

INLINE floatv with_residual(floatv v, bytev residual, const IntegerStoreParams* p) {
  const intv stored = CONVERT(int, LANES, residual ^ (bytev)(uchar)p->residual_flip);
  const floatv other = ADD_PRODUCT(f32, SMALL_TO_FLOAT(LANES, stored), (floatv)p->residual_scale,
                                   (floatv)p->residual_shift);
  return within(ADD_PRODUCT(f32, v + ROUNDER - ROUNDER, (floatv)p->own_scale, other),
                (floatv)p->last_least, (floatv)p->last_most);
}

INLINE bytev rounded(floatv v, int zero_point) {
  return CONVERT(uchar, LANES, AS(uint, LANES, v + ROUNDER) + (uint)zero_point);
}

// `residual` and `y` point at the first lane.
INLINE void store_sums(intv sum, Rescaling r, global const uchar* residual, global y_t* y,
                       int count, const IntegerStoreParams* p) {
#if KIND(Y) == SIGNED
  store_ints(sum, y, count);
#elif KIND(Y) == SINGLE
  store_floats(rescaled(sum, r, (floatv)p->least, (floatv)p->most), y, count);
#else
  floatv v = rescaled(sum, r, (floatv)p->least, (floatv)p->most);
  if (p->has_residual) v = with_residual(v, load_uchars(residual, 1, count), p);
  store_uchars(rounded(v, p->zero_point), y, count);
#endif
}
#endif
