// What the two shapes share. A row is read three times, once from memory and then from the cache:
// for its anchor (a mean or a maximum), for a sum of terms that depend on that, and to write y.

#include "kernels/ops/row_norm/params.h"
#include "kernels/sweep/numbers.cl"

#if METHOD == ROW_NORM_LOG_SOFTMAX && KIND(X) != DOUBLE
#include "kernels/ops/map/activations.cl"
// Smaller terms would be subnormal, which is slow.
#define EXP(v) (v < -80.0f ? (numberv)0 : exp_lanes(clip_lanes(v, -80.0f, 0.0f)))
#else
#define EXP(v) exp(v)
#endif

// A maximum passes over NaN, which spoils the sum instead.
#define ANCHOR_START (METHOD == ROW_NORM_LOG_SOFTMAX ? (number_t)(-INFINITY) : 0)
#define JOIN_ANCHORS(a, b) (METHOD == ROW_NORM_STANDARD ? (a) + (b) : MAX(b, a))

// A lane adds its terms in blocks of this many, which bounds the rounding error.
#define CHAIN 64

// One who reads a row takes the vectors at `first`, `first + step`, ...
typedef struct {
  global const x_t* x;
  index_t number, job, start, first, step;
} Row;

INLINE Row row_at(global const x_t* x, index_t number, int rank, int team, const RowNormParams* p) {
  index_t job = number;
  const index_t within = peel(&job, p->job_rows);
  const index_t start = job * (index_t)p->x_stride + within * (index_t)p->length;
  const Row row = {x, number, job, start, rank * LANES, team * LANES};
  return row;
}

INLINE numberv row_vector(Row row, index_t i, const RowNormParams* p) {
  return load_x(row.x, row.start + i, (index_t)p->x_end);
}

// Distances from one of the elements lose fewer bits in a sum than the elements would.
INLINE number_t pivot_of(Row row) { return TO_NUMBERS(1, row.x[row.start]); }

INLINE numberv anchor_parts(Row row, const RowNormParams* p) {
  numberv all = ANCHOR_START;
  if (!p->centered) return all;
  const number_t pivot = pivot_of(row);
  for (index_t i = row.first; i < (index_t)p->length; i += row.step) {
    numberv v = row_vector(row, i, p);
    v = METHOD == ROW_NORM_STANDARD ? v - pivot : METHOD == ROW_NORM_LP ? magnitude(v) : v;
    all = first_lanes((index_t)p->length - i) ? JOIN_ANCHORS(all, v) : all;
  }
  return all;
}

INLINE number_t anchor_of(Row row, number_t all, const RowNormParams* p) {
  if (METHOD == ROW_NORM_STANDARD) return p->centered ? pivot_of(row) + all / p->length : 0;
  // A norm is measured in units of the largest element, so that no square overflows.
  return METHOD == ROW_NORM_LP && (all == 0 || all == INFINITY) ? 1 : all;
}

INLINE numberv relative(numberv v, number_t anchor) {
  return METHOD == ROW_NORM_LP ? v / anchor : v - anchor;
}

// A log-softmax counts its maxima apart, in `peaks`, since small terms would be lost beside
// their 1.
INLINE numberv sum_parts(Row row, number_t anchor, numberv* peaks, const RowNormParams* p) {
  const index_t length = (index_t)p->length;
  numberv sum = *peaks = 0;
  for (index_t block = row.first; block < length; block += CHAIN * row.step) {
    numberv part = 0;
    for (index_t i = block; i < MIN(block + CHAIN * row.step, length); i += row.step) {
      const numberv v = relative(row_vector(row, i, p), anchor);
#if METHOD == ROW_NORM_LOG_SOFTMAX
      const numberv term = v == 0 ? (numberv)0 : EXP(v);
      *peaks += first_lanes(length - i) && v == 0 ? (numberv)1 : 0;
#else
      const numberv term = METHOD == ROW_NORM_LP && p->power == 1 ? magnitude(v) : v * v;
#endif
      part += first_lanes(length - i) ? term : 0;
    }
    sum += part;
  }
  return sum;
}

INLINE number_t joined_sum(number_t sum, number_t peaks) {
  return METHOD == ROW_NORM_LOG_SOFTMAX ? sum + (peaks - 1) : sum;
}

INLINE number_t factor_of(number_t sum, const RowNormParams* p) {
  if (METHOD == ROW_NORM_STANDARD) return 1 / sqrt(sum / p->length + p->epsilon);
  if (METHOD == ROW_NORM_LP) return sum == 0 ? 0 : 1 / (p->power == 1 ? sum : sqrt(sum));
  return log1p(sum);
}

INLINE void write_row(Row row, number_t anchor, number_t sum, global const x_t* scale,
                      global const x_t* bias, global x_t* y, global number_t* anchors,
                      global number_t* factors, const RowNormParams* p) {
  const index_t length = (index_t)p->length;
  const number_t factor = factor_of(sum, p);
  for (index_t i = row.first; i < length; i += row.step) {
    numberv v = relative(row_vector(row, i, p), anchor);
    v = METHOD == ROW_NORM_LOG_SOFTMAX ? v - factor : v * factor;
    if (METHOD == ROW_NORM_STANDARD && p->scale_end > 0) {
      v *= load_x(scale, row.job * (index_t)p->scale_stride + i, (index_t)p->scale_end);
    }
    if (METHOD == ROW_NORM_STANDARD && p->bias_end > 0) {
      v += load_x(bias, row.job * (index_t)p->bias_stride + i, (index_t)p->bias_end);
    }
    store_x(v, y + row.number * length + i, length - i);
  }
  if (METHOD == ROW_NORM_STANDARD && row.first == 0) {
    anchors[row.number] = anchor;
    factors[row.number] = factor;
  }
}
