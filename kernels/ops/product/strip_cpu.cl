// How a CPU runs a strip of a few panels of b down the rows of a block, with a tile of sums in
// registers. Every sum adds its terms in the order of the depth, whatever its tile.

#include "kernels/ops/product/stage_cpu.cl"
#include "kernels/ops/product/store_cpu.cl"

// The sums of a tile must leave a few registers free. A short tile takes the last row or two.
#if defined(__AVX512F__) && BYTES(X) <= 4
#define STRIP_PANELS 4
#else
#define STRIP_PANELS 1
#endif
// With fewer registers, a strip can still take half a panel more at the end of a block.
#define TAKES_HALVES (STRIP_PANELS == 1 && KIND(X) == SINGLE)
#define MOST_PANELS (STRIP_PANELS + TAKES_HALVES)
#if TILE_ROWS % 2 != 0
#error "A strip with a half panel takes its tile in two halves."
#endif
#define SHORT_ROWS 2

// Panels of 16-bit floats are decoded once for all rows.
#if BYTES(X) == 2
typedef const sum_t* Panels;
#else
typedef global const sum_t* Panels;
#endif

typedef struct {
  sumv biases[MOST_PANELS];  // With `stores_plainly`.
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
  // From this strip to the next, which it asks the cache for.
  index_t y_ahead, residual_ahead;
} Strip;

#define FOR_PANELS UNROLL for (int j = 0; j < MOST_PANELS; ++j) if (j < panels)
#define FOR_ROWS UNROLL for (int r = 0; r < TILE_ROWS; ++r) if (r < rows)
#define FOR_TILE FOR_ROWS FOR_PANELS

// To the `rows` of a tile from `top` on. A panel past STRIP_PANELS is the half one.
INLINE void add_terms(sumv (*tile)[MOST_PANELS], const TileSource* source, const int top, Panels b,
                      index_t pitch, const int rows, const int panels) {
  const index_t a_pitch = source->pitch;
#define ADD_TERM(k)                                                                     \
  FOR_TILE {                                                                            \
    const sum_t term = a[r * a_pitch + k];                                              \
    sumv* const sum = &tile[top + r][j];                                                \
    if (j < STRIP_PANELS)                                                               \
      *sum = MULTIPLY_ADD((sumv)term, vload16(k, b + j * pitch), *sum);                 \
    else                                                                                \
      sum->lo = MULTIPLY_ADD((VEC(SUM, 8))term, vload8(2 * k, b + j * pitch), sum->lo); \
  }
  int run = 0;
  NO_UNROLL do {
    const sum_t* a = source->a + top * a_pitch + source->runs->start[run];
    index_t left = source->runs->length[run];
    NO_UNROLL for (; left >= 4; left -= 4, a += 4, b += 4 * PANEL) {
      ADD_TERM(0);
      ADD_TERM(1);
      ADD_TERM(2);
      ADD_TERM(3);
    }
    NO_UNROLL for (; left > 0; --left, ++a, b += PANEL) ADD_TERM(0);
  }
  while (++run < source->runs->count)
    ;
}

// The sums of a panel and a half fit the registers for half of the rows at a time.
#define START_TILE                                                     \
  sumv tile[TILE_ROWS][MOST_PANELS];                                   \
  FOR_TILE tile[r][j] = 0;                                             \
  if (!s->first) FOR_TILE tile[r][j] = sums[r * panels + j];           \
  const int at_once = panels > STRIP_PANELS ? rows / 2 : rows;         \
  add_terms(tile, s->sources + t, 0, s->b, s->pitch, at_once, panels); \
  if (at_once < rows) add_terms(tile, s->sources + t, at_once, s->b, s->pitch, at_once, panels)

// The tiles from row `top` up to `end`.
INLINE void multiply_tiles(const Strip* s, int top, int end, const int rows, const int panels) {
  const Params* const p = s->store.p;
  const bool clips = only_clips(&p->activation);
  const index_t sums_step = s->first && s->last && clips ? 0 : TILE_ROWS * panels;
  int t = top / TILE_ROWS;
  sumv* sums = s->sums + t * sums_step;
#if KIND(X) == SINGLE
  // Most sums become y in the registers. A longer activation is faster on all rows at once.
#define LANES_OF(j) (j == panels - 1 ? last_lanes : PANEL)
  const int last_lanes = MIN(PANEL, s->columns - (panels - 1) * PANEL);
  global float* const y = s->store.y + s->left;
  global const float* const residual = s->store.residual + s->left;
  const int quick = s->last && p->stores_plainly ? end - rows : -1;
  sumv* const kept = sums;
  const Row* const kept_at = s->rows + top;
  int kept_rows = 0;
  NO_UNROLL for (; top <= quick; top += TILE_ROWS, ++t, sums += sums_step) {
    const Row* const at = s->rows + top;
    FOR_TILE fetch_for_later(y + s->y_ahead + at[r].y + j * PANEL);
    if (p->has_residual) {
      FOR_TILE fetch_for_later(residual + s->residual_ahead + at[r].residual + j * PANEL);
    }
    START_TILE;
    FOR_TILE tile[r][j] += s->biases[j];
    if (p->has_residual) {
      FOR_TILE tile[r][j] += load_first(residual + at[r].residual + j * PANEL, LANES_OF(j));
    }
    if (clips && has_bounds(&p->activation)) {
      FOR_TILE tile[r][j] = clip_sums(tile[r][j], &p->activation);
    }
    if (!clips) {
      FOR_TILE sums[r * panels + j] = tile[r][j];
      kept_rows += rows;
    } else if (last_lanes == PANEL) {
      FOR_TILE vstore16(bits_of(tile[r][j]), j, y + at[r].y);
    } else {
      FOR_TILE store_first(bits_of(tile[r][j]), y + at[r].y + j * PANEL, LANES_OF(j));
    }
  }
  if (kept_rows > 0) activate_vectors(kept, kept_rows * panels, &p->activation);
  NO_UNROLL for (int r = 0; r < kept_rows; ++r) {
    global float* const to = y + kept_at[r].y;
    FOR_PANELS store_first(bits_of(kept[r * panels + j]), to + j * PANEL, LANES_OF(j));
  }
#endif
  NO_UNROLL for (; top < end; top += TILE_ROWS, ++t, sums += sums_step) {
    START_TILE;
    FOR_TILE sums[r * panels + j] = tile[r][j];
    if (!s->last) continue;
    store_tile(&s->store, sums, s->rows + top, MIN(rows, end - top), s->left, s->columns, panels);
  }
}

// A function of its own, so that nothing else competes for the registers.
#define DEFINE_TILES(name, rows, panels)                                                  \
  static __attribute__((noinline)) void name(const Strip* restrict s, int top, int end) { \
    multiply_tiles(s, top, end, rows, panels);                                            \
  }
DEFINE_TILES(multiply_short, SHORT_ROWS, STRIP_PANELS)
DEFINE_TILES(multiply_1, TILE_ROWS, 1)
#if MOST_PANELS > 1
DEFINE_TILES(multiply_2, TILE_ROWS, 2)
#endif
#if MOST_PANELS > 2
DEFINE_TILES(multiply_3, TILE_ROWS, 3)
DEFINE_TILES(multiply_4, TILE_ROWS, 4)
#endif

INLINE void multiply_strip(const Strip* s, int panels) {
  const int spare = s->row_count % TILE_ROWS;
  const int end = s->row_count - (panels == STRIP_PANELS && spare <= SHORT_ROWS ? spare : 0);
  if (panels == 1) multiply_1(s, 0, end);
#if MOST_PANELS > 1
  if (panels == 2) multiply_2(s, 0, end);
#endif
#if MOST_PANELS > 2
  if (panels == 3) multiply_3(s, 0, end);
  if (panels == 4) multiply_4(s, 0, end);
#endif
  if (end < s->row_count) multiply_short(s, end, s->row_count);
}

// With `stores_plainly`. After the block's last strip comes the first of the rows below it.
INLINE void prepare_stores(Strip* s, int done, int panels) {
#if KIND(X) == SINGLE
  const Params* const p = s->store.p;
  const bool more = panels * PANEL < s->columns;
  s->y_ahead = more ? panels * PANEL : s->row_count * p->axes[0].y - done * PANEL;
  s->residual_ahead = more ? panels * PANEL : s->row_count * p->axes[0].residual - done * PANEL;
  global const float* const bias = s->store.bias + s->rows[0].bias + s->left;
  FOR_PANELS {  // Adding -0 changes no number.
    const int count = MIN(PANEL, s->columns - j * PANEL);
    s->biases[j] = p->has_bias ? load_first(bias + j * PANEL, count) : -0.0f;
  }
#endif
}
