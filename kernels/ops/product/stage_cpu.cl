// Where the CPU's product reads a part of the rows of a. It reads a tile in place if its rows are
// evenly spaced and whole. Others are first copied or computed into private memory, the stage.

#include "kernels/ops/product/rows.cl"
#if KIND(X) == SINGLE
#include "kernels/ops/filter/stage_cpu.cl"
#endif

#define TILE_ROWS PRODUCT_TILE_ROWS
// A row is written from left to right in whole vectors, so the last may run over by one.
#define STAGE_PITCH (PRODUCT_DEPTH + 16)
#define MAX_RUNS 16

// A private pointer can reach global memory only where the compiler has one address space.
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__)) && BYTES(X) > 2
#define READS_IN_PLACE 1
#else
#define READS_IN_PLACE 0
#endif

// The terms of a part, as runs that lie side by side in memory.
typedef struct {
  int count;
  index_t start[MAX_RUNS], length[MAX_RUNS];
} Runs;

typedef struct {
  const sum_t* a;
  index_t pitch;
  const Runs* runs;
} TileSource;

// A part of the depth.
typedef struct {
  index_t first;
  int depth;
  Runs in_place, staged;  // The first has a count of 0 if the rows cannot be read in place.
} Part;

INLINE void describe_part(Part* part, index_t first, int depth, const Params* p) {
  part->first = first, part->depth = depth;
  part->staged.count = 1, part->staged.start[0] = 0, part->staged.length[0] = depth;
  Runs* const runs = &part->in_place;
  runs->count = 0;
  const index_t run = p->joined_taps * p->channels.value;
  if (!READS_IN_PLACE || p->feeds != 0 || p->a_step != 1 || depth / run + 2 > MAX_RUNS) return;
  index_t number = first / run;
  for (index_t start = first - number * run, done = 0; done < depth; start = 0, ++number) {
    runs->start[runs->count] = tap_at(number * p->joined_taps, p).a + start;
    done += runs->length[runs->count++] = MIN(run - start, depth - done);
  }
}

// Whether the rows of a tile are evenly spaced, with all their taps inside the image.
INLINE bool lies_in_place(const Row* rows, const Params* p) {
  bool whole = true;
  UNROLL for (int r = 2; r < TILE_ROWS; ++r) {
    whole &= rows[r].a - rows[r - 1].a == rows[1].a - rows[0].a;
  }
  NO_UNROLL for (int axis = 0; axis < p->windows; ++axis) {
    const ProductWindow* const w = p->window + axis;
    const index_t starts = MAX(w->pixels - (w->taps.value - 1) * w->dilation, 0);
    UNROLL for (int r = 0; r < TILE_ROWS; ++r) whole &= inside(rows[r].origin[axis], starts);
  }
  return whole;
}

INLINE void stage_zeros(sum_t* to, int count) {
  NO_UNROLL for (int i = 0; i < count; i += 8) vstore8((VEC(SUM, 8))0, 0, to + i);
}

INLINE void stage_run(sum_t* restrict to, global const x_t* restrict a, index_t place, int count,
                      const Params* p) {
  if (p->a_step == 1 && place + count + 16 <= p->a_count) {
    NO_UNROLL for (int i = 0; i < count; i += 16) {
      vstore16(VALUE_OF(16, vload16(0, a + place + i)), 0, to + i);
    }
  } else {
    NO_UNROLL for (int i = 0; i < count; ++i) to[i] = VALUE_OF(1, a[place + i * p->a_step]);
  }
}

INLINE void stage_rows(sum_t* stage, global const x_t* a, const Row* rows, int row_count,
                       index_t first, int depth, const Params* p) {
  const index_t channels = p->channels.value, joined = p->joined_taps, run = joined * channels;
  index_t number = first / run;
  for (index_t start = first - number * run, done = 0; done < depth; start = 0, ++number) {
    const int count = MIN(run - start, depth - done);
    const Tap tap = tap_at(number * joined, p);
    NO_UNROLL for (int r = 0; r < row_count; ++r) {
      sum_t* const to = stage + r * STAGE_PITCH + done;
      const index_t pixel = rows[r].origin[0] + tap.shift[0], pixels = p->window[0].pixels;
      // The part of the run that lies inside the image.
      int begin = 0, end = count;
      if (!TAP_IS_INSIDE(rows[r], tap, 1) || !TAP_IS_INSIDE(rows[r], tap, 2)) {
        end = 0;
      } else if (pixel < 0 || pixel + joined > pixels) {
        begin = clamp(clamp(-pixel, 0L, joined) * channels - start, 0L, (index_t)count);
        end = clamp(clamp(pixels - pixel, 0L, joined) * channels - start, 0L, (index_t)count);
        stage_zeros(to, begin);
      }
      if (begin < end) {
        stage_run(to + begin, a, rows[r].a + tap.a + (start + begin) * p->a_step, end - begin, p);
      }
      stage_zeros(to + end, count - end);
    }
    done += count;
  }
}

#if KIND(X) == SINGLE
// The rows of x, each times a row of the gate. Both are dense.
INLINE void stage_gated(float* restrict stage, global const float* x, global const float* gate,
                        index_t top, int row_count, const Part* part, const Params* p) {
  NO_UNROLL for (int r = 0; r < row_count; ++r) {
    global const float* const from = x + (top + r) * p->depth + part->first;
    global const float* const by = gate + quotient(top + r, p->gated_rows) * p->depth + part->first;
    float* const to = stage + r * STAGE_PITCH;
    int i = 0;
    NO_UNROLL for (; i + 16 <= part->depth; i += 16) {
      vstore16(vload16(0, from + i) * vload16(0, by + i), 0, to + i);
    }
    NO_UNROLL for (; i < part->depth; ++i) to[i] = from[i] * by[i];
  }
}
#endif

#define FEED_BUFFERS global const x_t *restrict feed_weights, global const x_t *restrict feed_bias

// Gives each tile of the rows from `top` on its source.
INLINE void stage_part(TileSource* sources, sum_t* stage, global const x_t* a, FEED_BUFFERS,
                       const Row* rows, index_t top, int row_count, const Part* part,
                       const Params* p) {
#if KIND(X) == SINGLE
  const Filtering filtering = {a,           feed_weights, feed_bias, part->first,
                               part->depth, STAGE_PITCH,  &p->filter};
  if (p->feeds == PRODUCT_FEEDS_FILTER) filter_pixels(stage, &filtering, top, row_count);
  if (p->feeds == PRODUCT_FEEDS_GATE) stage_gated(stage, a, feed_weights, top, row_count, part, p);
#endif
  NO_UNROLL for (int r = 0; r < row_count; r += TILE_ROWS, ++sources) {
    const int count = MIN(TILE_ROWS, row_count - r);
#if READS_IN_PLACE
    if (part->in_place.count > 0 && count == TILE_ROWS && lies_in_place(rows + r, p)) {
      *sources = (TileSource){(const sum_t*)(size_t)(a + rows[r].a), rows[r + 1].a - rows[r].a,
                              &part->in_place};
      continue;
    }
#endif
    if (p->feeds == 0) stage_rows(stage, a, rows + r, count, part->first, part->depth, p);
    // Stale bits in the rows to spare could be slow subnormal numbers.
    for (int i = count; i < TILE_ROWS; ++i) stage_zeros(stage + i * STAGE_PITCH, part->depth);
    *sources = (TileSource){stage, STAGE_PITCH, &part->staged};
    stage += TILE_ROWS * STAGE_PITCH;
  }
}
