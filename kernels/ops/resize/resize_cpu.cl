// resize on a CPU. An item works out once where the vectors of a line come from. It then resizes
// the height of a few lines at a time into private memory, and their width from there.

#include "kernels/common/pieces_cpu.cl"
#include "kernels/ops/resize/passes.cl"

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

// It writes whole vectors, and so past `count`.
INLINE void resize_row(real* to, global const x_t* x, index_t start, int count,
                       global const real* weights, const int taps, const ResizeTileParams* p) {
  const index_t pitch = p->down.inner.value, ahead = MAX(taps * pitch, 2048 / BYTES(X));
  const bool whole = start + (taps - 1) * pitch + count + LANES <= p->x_count;
  NO_UNROLL for (int i = 0; i < count; i += LANES) {
    numberv sum = ZERO;
    for (int t = 0; t < taps; ++t) {
      const index_t at = start + t * pitch + i;
      fetch_ahead(x + at + ahead, 1);
      const VEC(STORED(X), LANES) bits =
          whole ? LOAD(LANES, x + at) : load_within(x, at, p->x_count);
      sum = ADD_PRODUCT(X, VALUE(LANES, bits), (numberv)weights[t], sum);
    }
    STORE(LANES, sum, to + i);
  }
}

// An input with no weight must not count, since it may be infinite.
INLINE void add_taps(numberv* sums, const real* from, int pitch, int step, const Piece* pieces,
                     const int count, const real* weights, const int taps) {
  for (int t = 0; t < taps; ++t) {
    numberv values[LINES];
    FOR_LINES values[l] = 0;
    for (int k = 0; k < count; ++k) {
      const real* const first = from + pieces[k].start + t * step;
      FOR_LINES values[l] =
          with_piece(values[l], LOAD(LANES, first + l * pitch), pieces[k].choices);
    }
    const numberv weight = LOAD(LANES, weights + t * LANES);
    FOR_LINES sums[l] = weight != 0 ? ADD_PRODUCT(X, values[l], weight, sums[l]) : sums[l];
  }
}

KERNEL resize(TILE_BUFFERS, ResizeTileParams p, long first_group) {
  if (p.rows == 0) return;
  const Tile tile = tile_of(GROUP_ID, across_spans, &p);
  const int line_rows = p.line_rows, outputs = line_rows * tile.outputs;
  const int pitch = line_rows * p.inputs.value, step = p.across.inner.value;
  const index_t y_row = p.across.y_length.value * step, y_line = line_rows * y_row;
  Line line;
  lay_out(&line, tile, outputs, across_spans, across_weights, &p);

  real lines[(LINES + 1) * LINE_INPUTS + LANES];
  for (index_t top = 0; top < tile.rows; top += LINES * line_rows) {
    const int rows = MIN(LINES * line_rows, tile.rows - top);
    for (int r = 0; r < rows; ++r) {
      index_t place;
      const index_t start = first_tap_of(tile.top + top + r, down_spans, &place, &p.down);
#define RESIZE_ROW(count)                                                      \
  resize_row(lines + r * p.inputs.value, x, start + tile.x_start, tile.inputs, \
             down_weights + place * p.down.taps, count, &p)
      if (down_spans[place].y == 2) RESIZE_ROW(2);
      if (down_spans[place].y != 2) RESIZE_ROW(down_spans[place].y);
    }
    global x_t* const to = y + (tile.top + top) * y_row + tile.left * step;
    for (int v = 0, first = 0; v * LANES < outputs; first = line.ends[v++]) {
      const int at = START_OF(v, outputs), count = line.ends[v] - first;
      numberv sums[LINES];
      FOR_LINES sums[l] = ZERO;
#define ADD_TAPS(count, most)                                    \
  add_taps(sums, lines, pitch, step, line.pieces + first, count, \
           line.weights + v * p.across.taps * LANES, most)
      if (count == 1 && line.taps[v] == 2) {
        ADD_TAPS(1, 2);
      } else {
        ADD_TAPS(count, line.taps[v]);
      }
      FOR_LINES {
        const int left = MIN(rows - l * line_rows, line_rows) * tile.outputs - at;
        fetch_ahead(to + (l + LINES) * y_line + at, 1);
        store_within(FINISH(LANES, sums[l]), to + l * y_line + at, left, 0);
      }
    }
  }
}
