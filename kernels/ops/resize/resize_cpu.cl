// resize on a CPU. An item works out once where the vectors of a line come from. It then resizes
// the height of a few lines at a time into private memory, and their width from there.

#include "kernels/common/pieces_cpu.cl"
#include "kernels/ops/resize/passes.cl"
#include "kernels/ops/resize/pixels.cl"

#define LINES 4
#define VECTORS (LINE_OUTPUTS / LANES)
#define FOR_LINES UNROLL for (int l = 0; l < LINES; ++l)

typedef struct {
  int ends[VECTORS], taps[VECTORS];  // Of each vector: where its pieces end, and its most taps.
  Piece pieces[LINE_OUTPUTS];
  real weights[LINE_WEIGHTS];  // For each vector, tap and lane. 0 past a lane's own taps.
} Line;

// The last vector of a line overlaps the one before it.
#define START_OF(vector, outputs) MAX(MIN((vector)*LANES, (outputs)-LANES), 0)

INLINE void lay_out(Line* line, Tile tile, int outputs, global const long2* spans,
                    global const real* weights, const ResizeTileParams* p) {
  const int taps = p->across.taps;
  for (int v = 0, pieces = 0; v * LANES < outputs; ++v) {
    long sources[LANES];
    line->taps[v] = 0;
    NO_UNROLL for (int i = 0; i < LANES; ++i) {
      index_t row = MIN(START_OF(v, outputs) + i, outputs - 1), pixel = peel(&row, p->outputs);
      const index_t channel = peel(&pixel, p->across.inner), place = tile.left + pixel;
      sources[i] =
          row * p->inputs.value + spans[place].x * p->across.inner.value + channel - tile.x_start;
      line->taps[v] = MAX(line->taps[v], spans[place].y);
      NO_UNROLL for (int t = 0; t < taps; ++t) {
        line->weights[(v * taps + t) * LANES + i] = weights[place * taps + t];
      }
    }
    line->ends[v] = pieces += cut_into_pieces(sources, line->pieces + pieces);
  }
}

// The height of a row with the usual two taps, where no load passes the end of x.
INLINE void blend_rows(real* restrict to, global const x_t* upper, index_t pitch, int count,
                       global const real* weights) {
  const index_t ahead = pitch + MAX(2 * pitch, 2048 / BYTES(X));
  const numberv first = weights[0], second = weights[1];
  _Pragma("unroll 2") for (index_t i = 0; i < count; i += LANES) {
    fetch_ahead(upper + i + ahead, 1);
    if (BYTES(X) > 1) fetch_ahead(upper + i + ahead - pitch, 1);
    const numberv sum = ADD_PRODUCT(X, VALUE(LANES, LOAD(LANES, upper + i)), first, (numberv)ZERO);
    STORE(LANES, ADD_PRODUCT(X, VALUE(LANES, LOAD(LANES, upper + pitch + i)), second, sum), to + i);
  }
}

// It writes whole vectors, and so past `count`.
INLINE void resize_row(real* to, global const x_t* x, index_t start, int count,
                       global const real* weights, int taps, const ResizeTileParams* p) {
  const index_t pitch = p->down.inner.value, ahead = MAX(taps * pitch, 2048 / BYTES(X));
  const bool whole = start + (taps - 1) * pitch + count + LANES <= p->x_count;
  if (whole && taps == 2) return blend_rows(to, x + start, pitch, count, weights);
  int i = 0;
#define SUM_DOWN(vectors, load)                                                         \
  {                                                                                     \
    numberv sums[vectors];                                                              \
    UNROLL for (int v = 0; v < vectors; ++v) sums[v] = ZERO;                            \
    NO_UNROLL for (int t = 0; t < taps; ++t) {                                          \
      fetch_ahead(x + start + t * pitch + i + ahead, vectors * LANES * BYTES(X));       \
      UNROLL for (int v = 0; v < vectors; ++v) {                                        \
        const index_t at = start + t * pitch + i + v * LANES;                           \
        sums[v] = ADD_PRODUCT(X, VALUE(LANES, load), (numberv)weights[t], sums[v]);     \
      }                                                                                 \
    }                                                                                   \
    UNROLL for (int v = 0; v < vectors; ++v) STORE(LANES, sums[v], to + i + v * LANES); \
  }
  NO_UNROLL for (; whole && i + 3 * LANES < count; i += 4 * LANES) {
    SUM_DOWN(4, LOAD(LANES, x + at));
  }
  NO_UNROLL for (; i < count; i += LANES) SUM_DOWN(1, load_within(x, at, p->x_count));
}

// An input with no weight must not count, since a float may be infinite.
INLINE void add_tap(numberv* sums, const real* from, index_t pitch, const Piece* pieces,
                    const int count, numberv weight) {
  numberv values[LINES];
#define PIECE_OF(k) LOAD(LANES, from + pieces[k].start + l * pitch), pieces[k].choices
  FOR_LINES values[l] = chosen_lanes(PIECE_OF(0));
  for (int k = 1; k < count; ++k) FOR_LINES values[l] = with_piece(values[l], PIECE_OF(k));
  FOR_LINES {
    const numberv sum = ADD_PRODUCT(X, values[l], weight, sums[l]);
    if (IS_FLOAT(X)) sums[l] = weight != 0 ? sum : sums[l];
    if (!IS_FLOAT(X)) sums[l] = sum;
  }
}

// The width of LINES lines, of which the first `rows` rows exist.
static __attribute__((noinline)) void resize_lines(global x_t* restrict y,
                                                   const real* restrict lines,
                                                   const Line* restrict line, int rows, int width,
                                                   const ResizeTileParams* restrict p) {
  const index_t line_rows = p->line_rows, outputs = line_rows * width;
  const index_t pitch = line_rows * p->inputs.value, step = p->across.inner.value;
  const index_t y_line = line_rows * p->across.y_length.value * step;
  const bool whole = rows == LINES * line_rows && outputs >= LANES;
  for (index_t v = 0, first = 0; v * LANES < outputs; first = line->ends[v++]) {
    const index_t at = START_OF(v, outputs), count = line->ends[v] - first;
    const real* const weights = line->weights + v * p->across.taps * LANES;
    numberv sums[LINES];
    FOR_LINES sums[l] = ZERO;
#define ADD_TAP(t, count)                                             \
  add_tap(sums, lines + t * step, pitch, line->pieces + first, count, \
          LOAD(LANES, weights + t * LANES))
    if (line->taps[v] == 2 && count == 1) {
      ADD_TAP(0, 1), ADD_TAP(1, 1);
    } else if (count == 2) {
      NO_UNROLL for (int t = 0; t < line->taps[v]; ++t) ADD_TAP(t, 2);
    } else {
      NO_UNROLL for (int t = 0; t < line->taps[v]; ++t) ADD_TAP(t, count);
    }
    FOR_LINES fetch_ahead(y + (l + LINES) * y_line + at, 1);
    if (whole) {
      FOR_LINES STORE(LANES, FINISH(LANES, sums[l]), y + l * y_line + at);
      continue;
    }
    FOR_LINES {
      const int left = MIN(rows - l * line_rows, line_rows) * width - at;
      store_within(FINISH(LANES, sums[l]), y + l * y_line + at, left, 0);
    }
  }
}

KERNEL resize(TILE_BUFFERS, ResizeTileParams p, long first_group) {
  if (p.rows == 0) return;
  const Tile tile = tile_of(GROUP_ID, across_spans, &p);
  const index_t at_once = LINES * p.line_rows, step = p.across.inner.value;
  Line line;
  lay_out(&line, tile, p.line_rows * tile.outputs, across_spans, across_weights, &p);

  real lines[(LINES + 1) * LINE_INPUTS + LANES];
  // Integers are multiplied even where they have no weight, so no stale NaN may lie there.
  if (!IS_FLOAT(X)) NO_UNROLL for (int i = 0; i < (at_once + 1) * p.inputs.value; i += LANES) {
      STORE(LANES, (numberv)0, lines + i);
    }
  for (index_t top = 0; top < tile.rows; top += at_once) {
    const int rows = MIN(at_once, tile.rows - top);
    for (int r = 0; r < rows; ++r) {
      index_t place;
      const index_t start = first_tap_of(tile.top + top + r, down_spans, &place, &p.down);
      resize_row(lines + r * p.inputs.value, x, start + tile.x_start, tile.inputs,
                 down_weights + place * p.down.taps, down_spans[place].y, &p);
    }
    resize_lines(y + ((tile.top + top) * p.across.y_length.value + tile.left) * step, lines, &line,
                 rows, tile.outputs, &p);
  }
}
