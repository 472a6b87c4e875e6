// The product on a CPU. An item takes a block of y. For each part of the depth it runs a strip of a
// few panels of b down all its rows, with a tile of sums in registers. Every sum adds its terms in
// the order of the depth, whatever its tile.

#define LANES 16
#include "kernels/ops/product/stage_cpu.cl"
#include "kernels/ops/product/store_cpu.cl"

// The sums of a tile must leave a few registers free. A short tile takes the last row or two.
#if defined(__AVX512F__) && BYTES(X) <= 4
#define STRIP_PANELS 4
#else
#define STRIP_PANELS 1
#endif
#define SHORT_ROWS 2

// Panels of 16-bit floats are decoded once for all rows.
#if BYTES(X) == 2
typedef const sum_t* Panels;
#else
typedef global const sum_t* Panels;
#endif

typedef struct {
  Store store;
  const Row* rows;
  const TileSource* sources;
  int row_count;
  bool first, last;  // Part.
  Panels b;
  index_t pitch;  // From one panel to the next.
  sumv* sums;     // Between the parts, a tile after another.
  index_t left;
  int columns;  // From there to the end of the block.
} Strip;

#define FOR_PANELS UNROLL for (int j = 0; j < STRIP_PANELS; ++j) if (j < panels)
#define FOR_TILE UNROLL for (int r = 0; r < TILE_ROWS; ++r) if (r < rows) FOR_PANELS

INLINE void add_terms(sumv tile[TILE_ROWS][STRIP_PANELS], const TileSource* source, Panels b,
                      index_t pitch, const int rows, const int panels) {
  const index_t a_pitch = source->pitch;
#define ADD_TERM(k)     \
  FOR_TILE tile[r][j] = \
      MULTIPLY_ADD((sumv)a[r * a_pitch + k], vload16(k, b + j * pitch), tile[r][j])
  NO_UNROLL for (int run = 0; run < source->runs->count; ++run) {
    const sum_t* a = source->a + source->runs->start[run];
    index_t left = source->runs->length[run];
    NO_UNROLL for (; left >= 4; left -= 4, a += 4, b += 4 * PANEL) {
      ADD_TERM(0);
      ADD_TERM(1);
      ADD_TERM(2);
      ADD_TERM(3);
    }
    NO_UNROLL for (; left > 0; --left, ++a, b += PANEL) ADD_TERM(0);
  }
}

// The tiles from row `top` up to `end`.
INLINE void multiply_tiles(const Strip* s, int top, int end, const int rows, const int panels) {
  const Params* const p = s->store.p;
  const bool plain = adds_vectors(p) && p->has_bias;
  const int last_lanes = MIN(PANEL, s->columns - (panels - 1) * PANEL);
  NO_UNROLL for (int t = top / TILE_ROWS; top < end; top += TILE_ROWS, ++t) {
    const Row* const own = s->rows + top;
    const int count = MIN(rows, end - top);
    sumv* const sums = s->sums + (s->first && s->last ? 0 : top * panels);
    if (s->last && count == rows) {
#define FETCH_TILE(buffer) \
  FOR_TILE fetch_ahead(s->store.buffer + own[r].buffer + s->left + j * PANEL, 1)
      FETCH_TILE(y);
      if (p->has_residual) FETCH_TILE(residual);
    }
    sumv tile[TILE_ROWS][STRIP_PANELS];
    FOR_TILE tile[r][j] = 0;
    if (!s->first) FOR_TILE tile[r][j] = sums[r * panels + j];
    add_terms(tile, s->sources + t, s->b, s->pitch, rows, panels);
#if KIND(X) == SINGLE
#define LANES_OF(j) (j == panels - 1 ? last_lanes : PANEL)
#define ADD_TO_TILE(addend) \
  FOR_TILE tile[r][j] +=    \
      load_first(s->store.addend + own[r].addend + s->left + j * PANEL, LANES_OF(j))
    if (s->last && plain && count == rows) {
      ADD_TO_TILE(bias);
      if (p->has_residual) ADD_TO_TILE(residual);
      const sumv least = p->activation.least, most = p->activation.most;
      if (only_clips(&p->activation)) {
        FOR_TILE tile[r][j] = clip_lanes(tile[r][j], least, most);
      } else {
        FOR_TILE sums[r * panels + j] = tile[r][j];
        activate_vectors(sums, rows * panels, &p->activation);
        FOR_TILE tile[r][j] = sums[r * panels + j];
      }
      global x_t* const to = s->store.y + s->left;
      UNROLL for (int r = 0; r < TILE_ROWS; ++r) {
        if (r >= rows) continue;
        global x_t* const row = to + own[r].y;
        FOR_PANELS store_first(bits_of(tile[r][j]), row + j * PANEL, LANES_OF(j));
      }
      continue;
    }
#endif
    FOR_TILE sums[r * panels + j] = tile[r][j];
    if (s->last) store_tile(&s->store, sums, own, count, s->left, s->columns, panels);
  }
}

// A function of its own, so that nothing else competes for the registers.
#define DEFINE_TILES(name, rows, panels)                                                  \
  static __attribute__((noinline)) void name(const Strip* restrict s, int top, int end) { \
    multiply_tiles(s, top, end, rows, panels);                                            \
  }
DEFINE_TILES(multiply_short, SHORT_ROWS, STRIP_PANELS)
DEFINE_TILES(multiply_1, TILE_ROWS, 1)
#if STRIP_PANELS > 1
DEFINE_TILES(multiply_2, TILE_ROWS, 2)
DEFINE_TILES(multiply_3, TILE_ROWS, 3)
DEFINE_TILES(multiply_4, TILE_ROWS, 4)
#endif

INLINE void multiply_strip(const Strip* s, int panels) {
  const int spare = s->row_count % TILE_ROWS;
  const int end = s->row_count - (panels == STRIP_PANELS && spare <= SHORT_ROWS ? spare : 0);
  if (panels == 1) multiply_1(s, 0, end);
#if STRIP_PANELS > 1
  if (panels == 2) multiply_2(s, 0, end);
  if (panels == 3) multiply_3(s, 0, end);
  if (panels == 4) multiply_4(s, 0, end);
#endif
  if (end < s->row_count) multiply_short(s, end, s->row_count);
}

// Most rows follow from the one before them, with no division.
INLINE void list_rows(Row* rows, Row start, index_t top, int count, const Params* p) {
  for (int r = 0; r < count;) {
    index_t number = top + r;
    const index_t along = p->row_axes > 0 ? peel(&number, p->axes[0].length) : 0;
    const int end = p->row_axes > 0 ? MIN(count, r + p->axes[0].length.value - along) : count;
    const index_t stride = p->windows > 0 ? p->window[0].stride : 0;
    const index_t a_step = p->windows > 0 ? stride * p->window[0].step : 0;
    NO_UNROLL for (Row row = row_of_matrix(start, top + r, p); r < end; ++r) {
      rows[r] = row;
      move_row(&row, 1, 0, p);
      row.origin[0] += stride, row.a += a_step;
    }
  }
}

KERNEL product(PRODUCT_BUFFERS, FEED_BUFFERS, Params params, long first_group) {
  const Params* const p = &params;
  if (p->rows == 0) return;
  index_t matrix = GROUP_ID;
  const index_t left = peel(&matrix, p->column_tiles) * p->column_tile;
  const index_t top = peel(&matrix, p->row_tiles) * p->row_tile;
  const int row_count = MIN(p->row_tile, p->rows - top);
  const int columns = MIN(p->column_tile, p->columns - left);
  const Row start = start_of_matrix(matrix, p);
  Row rows[PRODUCT_ROWS];
  list_rows(rows, start, top, row_count, p);

  sum_t stage[16 + PRODUCT_ROWS * STAGE_PITCH] __attribute__((aligned(64)));
  sumv sums[PRODUCT_SUMS / PANEL];
  TileSource sources[PRODUCT_ROWS / TILE_ROWS];
  const index_t b_pitch = p->depth * PANEL;
  b += start.b + left * p->depth;
  Strip s = {{bias, residual, y, p}, rows, sources, row_count};
  for (index_t k = 0; k < p->depth; k += p->part) {
    Part part;
    describe_part(&part, k, MIN(p->part, p->depth - k), p);
    stage_part(sources, stage + 16, a, feed_weights, feed_bias, rows, top, row_count, &part, p);
    s.first = k == 0, s.last = k + part.depth == p->depth;
    for (int done = 0, panels; done * PANEL < columns; done += panels) {
      // Strips of about the same width, since a narrow one is slow.
      const int rest = (columns + PANEL - 1) / PANEL - done;
      const int strips = (rest + STRIP_PANELS - 1) / STRIP_PANELS;
      panels = (rest + strips - 1) / strips;
      global const x_t* const packed = b + done * b_pitch + k * PANEL;
#if BYTES(X) == 2
      sum_t numbers[STRIP_PANELS * PANEL * PRODUCT_DEPTH] __attribute__((aligned(64)));
      s.b = numbers, s.pitch = PANEL * PRODUCT_DEPTH;
      NO_UNROLL for (int j = 0; j < panels; ++j) {
        NO_UNROLL for (int i = 0; i < part.depth; ++i) {
          vstore16(VALUE_OF(16, vload16(i, packed + j * b_pitch)), i, numbers + j * s.pitch);
        }
      }
#else
      s.b = packed, s.pitch = b_pitch;
#endif
      s.sums = sums + (s.first && s.last ? 0 : done * p->row_tile);
      s.left = left + done * PANEL, s.columns = columns - done * PANEL;
      multiply_strip(&s, panels);
    }
  }
}
