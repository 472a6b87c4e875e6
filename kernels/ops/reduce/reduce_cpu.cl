// Reductions on a CPU. The kernels named reduce_* read x in vectors, and combine reads the sums of
// an earlier pass.

#include "kernels/ops/reduce/ending.cl"

INLINE lanes_t terms_at(global const x_t* x, index_t index, const ReduceParams* p) {
  const xv loaded = LOAD(N, x + index);
  return TERMS(N, loaded, &p->ending);
}

#if N > 1
INLINE lanes_t first_lanes(lanes_t terms, index_t count) {
  const lane_t lane[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return LOAD(N, lane) < (lane_t)MIN(count, N) ? terms : (lanes_t)ZERO;
}
#endif

// terms_at with only the first `count` lanes, which may be the last elements of x.
INLINE lanes_t first_terms_at(global const x_t* x, index_t index, index_t count,
                              const ReduceParams* p) {
#if N == 1
  return terms_at(x, index, p);
#else
  xv loaded;
  if (index + N <= p->count) {
    loaded = LOAD(N, x + index);
  } else {
    x_t lanes[N];
    NO_UNROLL for (int i = 0; i < N; ++i) lanes[i] = x[MIN(index + i, p->count - 1)];
    loaded = LOAD(N, lanes);
  }
  return first_lanes(TERMS(N, loaded, &p->ending), count);
#endif
}

// Emits the first `count` lanes. `room` outputs from `index` on are this item's to write later, so
// a whole vector may spill into them.
INLINE void emit_first(lanes_t sums, global void* out, index_t index, index_t count, index_t room,
                       const ReduceParams* p) {
  if (count >= N || room >= N) {
    emit_lanes(sums, out, index, p);
    return;
  }
#if N > 1
  lane_t lanes[N];
  STORE(N, sums, lanes);
  NO_UNROLL for (int i = 0; i < count; ++i) emit(lanes[i], out, index + i, p);
#endif
}

// Elements from a load to the one that it asks the cache for.
#define AHEAD (2048 / BYTES(X))

// The terms from `i` up to `end` are still to be added. Four chains hide the latency of an
// addition.
typedef struct {
  lanes_t chains[4];
  index_t i, end;
} Run;

INLINE Run run_of(index_t i, index_t end) {
  const Run run = {{(lanes_t)ZERO, (lanes_t)ZERO, (lanes_t)ZERO, (lanes_t)ZERO}, i, end};
  return run;
}

INLINE bool has_step(const Run* run) { return run->i + 4 * N <= run->end; }

INLINE void step_along(Run* run, global const x_t* x, const ReduceParams* p) {
  fetch_ahead(x + run->i + AHEAD, 4 * sizeof(xv));
  UNROLL for (int c = 0; c < 4; ++c, run->i += N) {
    run->chains[c] = ADD(run->chains[c], terms_at(x, run->i, p));
  }
}

INLINE lanes_t sum_run(Run run, global const x_t* x, const ReduceParams* p) {
  NO_UNROLL while (has_step(&run)) step_along(&run, x, p);
  lanes_t sum = ADD(ADD(run.chains[0], run.chains[1]), ADD(run.chains[2], run.chains[3]));
  fetch_ahead(x + run.i + AHEAD, 3 * sizeof(xv));
  NO_UNROLL for (; run.i + N <= run.end; run.i += N) sum = ADD(sum, terms_at(x, run.i, p));
  if (run.i < run.end) sum = ADD(sum, first_terms_at(x, run.i, run.end - run.i, p));
  return sum;
}

INLINE Run segment_of(index_t output, const ReduceParams* p) {
  const index_t from = peel(&output, p->width) * p->segment, start = output * p->slab;
  return run_of(start + from, start + MIN(from + p->segment, p->slab));
}

// An item takes `per_item` segments of rows, from both halves of them at once: a core fetches
// faster from two places than from one.
KERNEL reduce_rows(global const x_t* restrict x, global void* restrict out, ReduceParams p,
                   long first_group) {
  const index_t first = GROUP_ID * p.per_item, stop = MIN(first + p.per_item, p.outputs);
  const index_t apart = (stop - first + 1) / 2;
  for (index_t output = first; output < first + apart; ++output) {
    const bool paired = output + apart < stop;
    Run a = segment_of(output, &p), b = paired ? segment_of(output + apart, &p) : run_of(0, 0);
    NO_UNROLL while (has_step(&a) && has_step(&b)) step_along(&a, x, &p), step_along(&b, x, &p);
    emit(total(sum_run(a, x, &p)), out, output, &p);
    if (paired) emit(total(sum_run(b, x, &p)), out, output + apart, &p);
  }
}

#if N > 1
// Short rows would spend most of their time on adding their lanes and on the ending, so N of them
// share both. An item takes `per_item` rows.
KERNEL reduce_short_rows(global const x_t* restrict x, global void* restrict out, ReduceParams p,
                         long first_group) {
  const index_t stop = MIN((GROUP_ID + 1) * p.per_item, p.outputs);
  for (index_t first = GROUP_ID * p.per_item; first < stop; first += N) {
    lanes_t rows[N];
    if (p.slab <= N && (first + N) * p.slab + N <= p.count) {
      fetch_ahead(x + first * p.slab + AHEAD, N * sizeof(xv));
      UNROLL for (int i = 0; i < N; ++i) {
        rows[i] = first_lanes(terms_at(x, (first + i) * p.slab, &p), p.slab);
      }
    } else {
      NO_UNROLL for (int i = 0; i < N; ++i) {
        const index_t start = MIN(first + i, stop - 1) * p.slab;
        rows[i] = sum_run(run_of(start, start + p.slab), x, &p);
      }
    }
    UNROLL for (int count = N / 2; count > 0; count /= 2) {
      UNROLL for (int i = 0; i < N / 2; ++i) {
        if (i >= count) continue;
        const lanes_t a = rows[2 * i], b = rows[2 * i + 1];
        rows[i] = (lanes_t)(a.even, b.even) + (lanes_t)(a.odd, b.odd);
      }
    }
    emit_first(rows[0], out, first, stop - first, 0, &p);
  }
}
#endif

// Columns. A slab is folded to `width`, and an item takes a strip of those columns in `per_item`
// slabs. Lanes past the strip's last column read on into the next row, and are not emitted.
typedef struct {
  index_t first_slab, column, columns;
  index_t stop;  // The output after the item's last slab.
} Strip;

INLINE Strip strip_of(index_t item, const ReduceParams* p) {
  const index_t width = p->width.value, column = peel(&item, p->strips) * COLUMN_STRIP;
  const Strip strip = {item * p->per_item, column, MIN(COLUMN_STRIP, width - column),
                       MIN((item + 1) * p->per_item * width, p->outputs)};
  return strip;
}

INLINE void emit_in_strip(lanes_t sums, global void* out, Strip s, index_t slab, int c,
                          const ReduceParams* p) {
  const index_t output = slab * p->width.value + s.column + c;
  emit_first(sums, out, output, s.columns - c, s.columns == p->width.value ? s.stop - output : 0,
             p);
}

// The sum of every row from `i` up to `bottom`, in a slab that ends at `end`.
INLINE lanes_t sum_rows(global const x_t* x, index_t i, index_t bottom, index_t end,
                        const ReduceParams* p) {
  const index_t width = p->width.value;
  lanes_t sum = ZERO;
  NO_UNROLL for (; i < bottom && i + N <= end; i += width) sum = ADD(sum, terms_at(x, i, p));
  NO_UNROLL for (; i < bottom; i += width) sum = ADD(sum, first_terms_at(x, i, end - i, p));
  return sum;
}

// An item reads a band of BAND_ROWS at a time, since a prefetcher follows only so many. Each band
// is summed by itself, which keeps the rounding error small.
KERNEL reduce_columns(global const x_t* restrict x, global void* restrict out, ReduceParams p,
                      long first_group) {
  const index_t width = p.width.value, band = BAND_ROWS * width;
  const Strip s = strip_of(GROUP_ID, &p);
  lanes_t sums[COLUMN_STRIP / N];
  for (index_t slab = s.first_slab; slab * width < s.stop; ++slab) {
    const index_t end = (slab + 1) * p.slab;
    for (int c = 0; c < s.columns; c += N) sums[c / N] = ZERO;
    for (index_t top = slab * p.slab + s.column; top < end; top += band) {
      const index_t reach = top + band - width + s.columns;
      if (reach > end || reach + N > p.count) {
        for (int c = 0; c < s.columns; c += N) {
          const lanes_t sum = sum_rows(x, top + c, MIN(top + band, end), end, &p);
          sums[c / N] = ADD(sums[c / N], sum);
        }
        continue;
      }
      NO_UNROLL for (int c = 0; c < s.columns; c += N) {
        if (s.columns == width)
          fetch_ahead(x + top + band + AHEAD + BAND_ROWS * c, BAND_ROWS * sizeof(xv));
        lanes_t sum = ZERO;
        UNROLL for (int row = 0; row < BAND_ROWS; ++row) {
          if (s.columns != width) fetch_ahead(x + top + c + row * width + band, 1);
          sum = ADD(sum, terms_at(x, top + c + row * width, &p));
        }
        sums[c / N] = ADD(sums[c / N], sum);
      }
    }
    for (int c = 0; c < s.columns; c += N) emit_in_strip(sums[c / N], out, s, slab, c, &p);
  }
}

// The same where a slab is a single band, of `segment` rows.
KERNEL reduce_short_columns(global const x_t* restrict x, global void* restrict out, ReduceParams p,
                            long first_group) {
  const index_t width = p.width.value,
                ahead = width > COLUMN_STRIP ? AHEAD / 4 : MAX(p.slab, AHEAD);
  const Strip s = strip_of(GROUP_ID, &p);
  for (index_t slab = s.first_slab; slab * width < s.stop; ++slab) {
    const index_t top = slab * p.slab + s.column, end = (slab + 1) * p.slab;
    NO_UNROLL for (int c = 0; c < s.columns; c += N) {
      lanes_t sum = ZERO;
      index_t i = top + c;
      if (i + p.slab - width + N > p.count) {
        sum = sum_rows(x, i, end, end, &p);
      } else {
        UNROLL for (int row = 0; row < BAND_ROWS; ++row, i += width) {
          if (row == p.segment) break;
          fetch_ahead(x + i + ahead, 1);
          sum = ADD(sum, terms_at(x, i, &p));
        }
      }
      emit_in_strip(sum, out, s, slab, c, &p);
    }
  }
}

// An item takes `per_item` columns of folded slabs.
KERNEL combine(global const sum_t* restrict in, global void* restrict out, ReduceParams p,
               long first_group) {
  const index_t stop = MIN((GROUP_ID + 1) * p.per_item, p.outputs);
  for (index_t output = GROUP_ID * p.per_item; output < stop; ++output) {
    index_t slab = output;
    const index_t column = peel(&slab, p.width);
    sum_t sum = ZERO;
    for (index_t top = column; top < p.slab; top += BAND_ROWS * p.width.value) {
      const index_t bottom = MIN(top + BAND_ROWS * p.width.value, p.slab);
      sum_t band = ZERO;
      for (index_t i = top; i < bottom; i += p.width.value) band = ADD(band, in[slab * p.slab + i]);
      sum = ADD(sum, band);
    }
    emit(sum, out, output, &p);
  }
}
