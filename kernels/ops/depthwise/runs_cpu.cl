// depthwise_conv on a CPU. The width and the filters of a tile are one run, so that vectors are
// full however few the channels are. An item takes some tiles of one column, and stages each first.
//
// In nchw a tile has one filter. In nhwc it has them all, which are few.

#include "kernels/ops/depthwise/stage_cpu.cl"

#define MOST_FILTERS (NHWC ? 3 * LANES : 1)

// Those of a tile's filters, repeated so that a vector can start at any of them.
typedef struct {
  sum_t weights[FIXED ? TAPS * TAPS * MOST_FILTERS : STAGE_WEIGHTS] __attribute__((aligned(64)));
  bias_t biases[MOST_FILTERS];
  float multipliers[MOST_FILTERS];
} Terms;

#define TAP_PITCH (NHWC ? PERIOD + LANES : 1)

INLINE void stage_terms(Terms* terms, BUFFERS, index_t first, const DepthwiseParams* p) {
  const int taps = TAPS_OF(rows) * TAPS_OF(columns);
  NO_UNROLL for (int i = 0; i < TAP_PITCH; ++i) {
    const index_t f = first + i % PERIOD;
    const Filters1 filter = load_filters_1(bias, table, f, &p->c);
    terms->biases[i] = filter.bias, terms->multipliers[i] = filter.multiplier;
    UNROLL_IF_SMALL for (int t = 0; t < taps; ++t) {
      terms->weights[t * TAP_PITCH + i] = W_VALUE(1, *WEIGHT_AT(f, t), filter);
    }
  }
}

#define TERM_AT(type, from) (NHWC ? LOAD(LANES, from) : (VEC(type, LANES)) * (from))
#define FOR_ROWS UNROLL for (int r = 0; r < RUN_ROWS; ++r) if (r < count)

// Where the numbers under a tap lie in a staged row.
INLINE int shift_of(int kx, const DepthwiseParams* p) {
  const int along = kx * DILATION_OF(columns), stride = STRIDE_OF(columns);
  return (stride == 1 ? along : along / stride) * PERIOD +
         (stride == 1 ? 0 : along % stride * PHASE);
}

// Adds the taps to one vector in each of `count` rows.
INLINE void add_taps(numberv* sums, const int count, const sum_t* from, const sum_t* weights,
                     const DepthwiseParams* p) {
  const index_t pitch = PITCH, tap_pitch = TAP_PITCH;
#if FIXED
  // Each vector is loaded once for all the rows that it touches.
  UNROLL for (int i = 0; i < SPAN_OF(rows, RUN_ROWS); ++i) {
    UNROLL for (int kx = 0; kx < TAPS; ++kx) UNROLL for (int ky = 0; ky < TAPS; ++ky) {
      const int above = i - ky * DILATION, r = above / STRIDE;
      if (above < 0 || above % STRIDE != 0 || r >= count) continue;
      sums[r] = MULTIPLY_ADD(LOAD(LANES, from + i * pitch + shift_of(kx, p)),
                             TERM_AT(SUM, weights + (ky * TAPS + kx) * tap_pitch), sums[r]);
    }
  }
#else
  const index_t down = STRIDE_OF(rows) * pitch;
  NO_UNROLL for (int ky = 0; ky < TAPS_OF(rows); ++ky, from += DILATION_OF(rows) * pitch) {
    for (int kx = 0; kx < TAPS_OF(columns); ++kx, weights += tap_pitch) {
      const numberv weight = TERM_AT(SUM, weights);
      const sum_t* const top = from + shift_of(kx, p);
      FOR_ROWS sums[r] = MULTIPLY_ADD(LOAD(LANES, top + r * down), weight, sums[r]);
    }
  }
#endif
}

// One vector of a tile's run, in all its rows.
typedef struct {
  const sum_t *from, *weights;
  Filtersv filters;
  global x_t* to;
  index_t y_pitch;
  int lanes;     // Those within the run.
  index_t room;  // From `to` on, all so many elements are this item's to write later.
} Column;

INLINE void compute_rows(const Column* column, int top, const int count, int wanted,
                         const ConvolutionParams* c, const DepthwiseParams* p) {
  numberv sums[RUN_ROWS];
  FOR_ROWS sums[r] = START(LANES, column->filters);
  add_taps(sums, count, column->from + top * STRIDE_OF(rows) * PITCH, column->weights, p);
  if (ACTIVATES(c)) FOR_ROWS sums[r] = PASTE(activate_, LANES)(sums[r], c);
  VEC(STORED(X), LANES) results[RUN_ROWS], kept[RUN_ROWS];
  FOR_ROWS results[r] = FINISH(LANES, sums[r], column->filters, c);
  const index_t pitch = column->y_pitch, room = column->room - top * pitch;
  global x_t* to = column->to + top * pitch;
  if (wanted >= count && (column->lanes >= LANES || room >= count * pitch + LANES)) {
    FOR_ROWS {
      STORE(LANES, results[r], to);
      to += pitch;
    }
    return;
  }
  FOR_ROWS kept[r] = results[r];
  NO_UNROLL for (int r = 0; r < MIN(count, wanted); ++r) {
    store_within(kept[r], to + r * pitch, column->lanes, room - r * pitch);
  }
}

// `ahead` has the boxes of x and y.
static __attribute__((noinline)) void compute_column(const Column* restrict column, int height,
                                                     Ahead* restrict ahead,
                                                     const DepthwiseParams* restrict p) {
  for (int top = 0; top < height; top += RUN_ROWS) {
    UNROLL for (int i = 0; i < 2; ++i) ask_for_share(ahead + i);
    if (height - top > 4) compute_rows(column, top, RUN_ROWS, height - top, &p->c, p);
    if (height - top <= 4) compute_rows(column, top, 4, height - top, &p->c, p);
  }
}

// In the order of y.
typedef struct {
  index_t filter, top, x, y;
} Tile;

INLINE Tile tile_of(index_t number, const DepthwiseParams* p) {
  Tile tile;
  tile.top = peel(&number, p->rows.tiles) * p->rows.tile;
  tile.filter = NHWC ? 0 : peel(&number, p->blocks);
  const Plane plane = plane_of(number, tile.filter, p);
  tile.x = plane.x;
  tile.y = plane.y + tile.top * p->columns.y_length * plane.y_step;
  return tile;
}

// The boxes of x and y under a tile.
INLINE void look_at_tile(Ahead* ahead, global const x_t* x, global x_t* y, Tile tile, index_t left,
                         int shares, const DepthwiseParams* p) {
  const index_t channels = NHWC ? p->channels : 1, filters = NHWC ? p->c.filters : 1;
  const index_t height = MIN(p->rows.tile, p->rows.y_length - tile.top);
  const index_t width = MIN(p->columns.tile, p->columns.y_length - left);
  const index_t top = ORIGIN_OF(rows, tile.top), x_left = MAX(ORIGIN_OF(columns, left), 0);
  const index_t bottom = MIN(top + SPAN_OF(rows, height), p->rows.x_length);
  const index_t x_pitch = p->columns.x_length * channels, y_pitch = p->columns.y_length * filters;
  ahead[0] = ahead_of(x + tile.x + MAX(top, 0) * x_pitch + x_left * channels,
                      MAX(bottom - MAX(top, 0), 0), x_pitch * BYTES(X),
                      MIN(SPAN_OF(columns, width) * channels, x_pitch) * BYTES(X), shares);
  ahead[1] = ahead_of(y + tile.y + left * filters, height, y_pitch * BYTES(X),
                      width * filters * BYTES(X), shares);
}

KERNEL depthwise_runs(BUFFERS, DepthwiseParams params, long first_group) {
  const DepthwiseParams* const p = &params;
  if (GROUP_ID >= p->items) return;
  index_t first = GROUP_ID;
  const index_t left = peel(&first, p->columns.tiles) * p->columns.tile;
  first *= p->tiles_per_item;
  const index_t end = MIN(first + p->tiles_per_item, p->column_tiles);
  const index_t y_pitch = p->columns.y_length * PERIOD;
  const int run = MIN(p->columns.tile, p->columns.y_length - left) * PERIOD;
  const int vectors = (run + LANES - 1) / LANES;
  const index_t y_end = run == y_pitch ? tile_of(end, p).y : 0;

  sum_t stage[STAGE_SIZE + LANES] __attribute__((aligned(64)));
  Sources sources;
  Rows rows;
  Terms terms;
  find_sources(&sources, left, p);
  Tile before = {-1, -1, 0, 0};
  for (index_t number = first; number < end; ++number) {
    const Tile tile = tile_of(number, p);
    const int height = MIN(p->rows.tile, p->rows.y_length - tile.top);
    if (tile.filter != before.filter) stage_terms(&terms, PASS_BUFFERS, tile.filter, p);
    if (tile.top != before.top) find_rows(&rows, tile.top, SPAN_OF(rows, height), p);
    before = tile;

    Ahead ahead[2];
    const int shares = STAGED / LANES + vectors * ((height + RUN_ROWS - 1) / RUN_ROWS);
    look_at_tile(ahead, x, y, tile_of(number + p->tiles_ahead, p), left, shares, p);
    fill_stage(stage, x, tile.x, &sources, &rows, ahead, p);
    for (int v = 0; v < vectors; ++v) {
      // The last vector overlaps the one before it.
      const int at = MAX(MIN(v * LANES, run - LANES), 0);
      index_t pixel = at;
      const int filter = NHWC ? peel(&pixel, p->period) : 0;
      const index_t place = tile.y + left * PERIOD + at;
      Column column = {stage + at, terms.weights + filter};
      column.filters.bias = TERM_AT(BIAS, terms.biases + filter);
      column.filters.multiplier = TERM_AT(float, terms.multipliers + filter);
      column.to = y + place, column.y_pitch = y_pitch;
      column.lanes = run, column.room = y_end - place;
      compute_column(&column, height, ahead, p);
    }
  }
}
