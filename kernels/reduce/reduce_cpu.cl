// Reductions on a CPU. The kernels named reduce_* read x in vectors, and combine reads the sums of
// an earlier pass.

#include "kernels/reduce/ending.cl"

INLINE lanes_t terms_at(global const x_t* x, index_t index, const ReduceParams* p) {
  const xv loaded = LOAD(N, x + index);
  return TERMS(N, loaded, &p->ending);
}

// The same with only the first `count` lanes, which may be the last elements of x.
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
  const lanes_t lane = (lanes_t)(0, 1, 2, 3, 4, 5, 6, 7);
  return lane < (lane_t)count ? TERMS(N, loaded, &p->ending) : (lanes_t)ZERO;
#endif
}

INLINE sum_t sum_run(global const x_t* x, index_t i, index_t end, const ReduceParams* p) {
  lanes_t sum = ZERO;
  if (i + 4 * N <= end) {
    lanes_t sums[4] = {sum, sum, sum, sum};  // Four chains hide the latency of an addition.
    for (; i + 4 * N <= end; i += 4 * N) {
      UNROLL for (int c = 0; c < 4; ++c) sums[c] = ADD(sums[c], terms_at(x, i + c * N, p));
    }
    sum = ADD(ADD(sums[0], sums[1]), ADD(sums[2], sums[3]));
  }
  NO_UNROLL for (; i + N <= end; i += N) sum = ADD(sum, terms_at(x, i, p));
  if (i < end) sum = ADD(sum, first_terms_at(x, i, end - i, p));
  return total(sum);
}

// An item takes `per_item` segments of rows.
KERNEL reduce_rows(global const x_t* restrict x, global void* restrict out, ReduceParams p,
                   long first_group) {
  index_t output = GROUP_ID * p.per_item;
  const index_t stop = MIN(output + p.per_item, p.outputs);
#if N > 1
  // Short rows would spend most of their time on the ending, so N of them share it.
  if (p.width.value == 1 && p.slab <= 256) {
    for (; output + N <= stop; output += N) {
      lane_t sums[N];
      NO_UNROLL for (int i = 0; i < N; ++i) {
        sums[i] = sum_run(x, (output + i) * p.slab, (output + i + 1) * p.slab, &p);
      }
      emit_lanes(LOAD(N, sums), out, output, &p);
    }
  }
#endif
  for (; output < stop; ++output) {
    index_t row = output;
    const index_t from = peel(&row, p.width) * p.segment, start = row * p.slab;
    emit(sum_run(x, start + from, start + MIN(from + p.segment, p.slab), &p), out, output, &p);
  }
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

// A slab is folded to `width`. An item takes a strip of those columns in `per_item` slabs, and
// reads eight rows at a time, since a prefetcher follows only so many.
KERNEL reduce_columns(global const x_t* restrict x, global void* restrict out, ReduceParams p,
                      long first_group) {
  const index_t width = p.width.value;
  index_t first_slab = GROUP_ID;
  const index_t column = peel(&first_slab, p.strips) * COLUMN_STRIP;
  const index_t columns = MIN(COLUMN_STRIP, width - column);
  first_slab *= p.per_item;
  const index_t stop = MIN((first_slab + p.per_item) * width, p.outputs);
  lanes_t sums[COLUMN_STRIP / N];
  for (index_t slab = first_slab; slab * width < stop; ++slab) {
    const index_t end = (slab + 1) * p.slab;
    for (int c = 0; c < columns; c += N) sums[c / N] = ZERO;
    for (index_t top = slab * p.slab + column; top < end; top += 8 * width) {
      const index_t bottom = MIN(top + 8 * width, end);
      for (int c = 0; c < columns; c += N) {
        lanes_t sum = sums[c / N];
        index_t i = top + c;
        if (i + 7 * width + N <= end) {
          UNROLL for (int row = 0; row < 8; ++row) sum = ADD(sum, terms_at(x, i + row * width, &p));
        } else {
          NO_UNROLL for (; i < bottom && i + N <= end; i += width) sum =
              ADD(sum, terms_at(x, i, &p));
          NO_UNROLL for (; i < bottom; i += width) sum =
              ADD(sum, first_terms_at(x, i, end - i, &p));
        }
        sums[c / N] = sum;
      }
    }
    for (int c = 0; c < columns; c += N) {
      const index_t index = slab * width + column + c;
      emit_first(sums[c / N], out, index, columns - c, columns == width ? stop - index : 0, &p);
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
    for (index_t i = column; i < p.slab; i += p.width.value) sum = ADD(sum, in[slab * p.slab + i]);
    emit(sum, out, output, &p);
  }
}
