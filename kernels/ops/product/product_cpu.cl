// The product on a CPU. An item takes a block of y. For each part of the depth it stages its rows
// of a, and runs each panel of b over them, with a tile of sums in registers. Every sum adds its
// terms in the order of the depth, whatever its tile.

#define LANES 16
#include "kernels/ops/product/stage_cpu.cl"

#define TILE_ROWS PRODUCT_TILE_ROWS
#define STRIP_PANELS (PRODUCT_STRIP / PANEL)
// The sums of a tile must leave a few registers free.
#if (defined(__AVX512F__) && BYTES(X) <= 4)
#define TILE_PANELS 4
#else
#define TILE_PANELS 1
#endif

// Panels of 16-bit floats are decoded once for all rows.
#if BYTES(X) == 2
#define PANELS \
 private       \
  const sum_t*
#else
#define PANELS global const sum_t*
#endif

// `sums` has STRIP_PANELS vectors for each row. Meanwhile it asks the cache for a quarter as much
// of b as it reads, from `ahead` on.
INLINE void multiply_tile(sumv* sums, const sum_t* stage, PANELS b, index_t panel_pitch, int depth,
                          bool first, global const x_t* ahead, const int rows, const int panels) {
  sumv tile[TILE_ROWS][STRIP_PANELS];
#define FOR_TILE                             \
  UNROLL for (int r = 0; r < TILE_ROWS; ++r) \
      UNROLL for (int j = 0; j < STRIP_PANELS; ++j) if (r < rows && j < panels)
#define ADD_TERMS(k)                                                     \
  FOR_TILE tile[r][j] = MULTIPLY_ADD((sumv)stage[r * STAGE_PITCH + (k)], \
                                     vload16(k, b + j * panel_pitch), tile[r][j])
  FOR_TILE tile[r][j] = 0;
  if (!first) FOR_TILE tile[r][j] = sums[r * STRIP_PANELS + j];
  index_t k = 0;
  NO_UNROLL for (; k + 4 <= depth; k += 4) {
    UNROLL for (int j = 0; j < STRIP_PANELS; ++j) {
      if (rows > 1 && j < panels) fetch_ahead(ahead + j * panel_pitch + k * (PANEL / 4), 1);
    }
    ADD_TERMS(k);
    ADD_TERMS(k + 1);
    ADD_TERMS(k + 2);
    ADD_TERMS(k + 3);
  }
  NO_UNROLL for (; k < depth; ++k) ADD_TERMS(k);
  FOR_TILE sums[r * STRIP_PANELS + j] = tile[r][j];
}

// A function of its own, so that nothing else competes for the registers.
#define DEFINE_TILE(name, rows, panels)                                                \
  static __attribute__((noinline)) void name(sumv* sums, const sum_t* stage, PANELS b, \
                                             index_t pitch, int depth, bool first,     \
                                             global const x_t* ahead) {                \
    multiply_tile(sums, stage, b, pitch, depth, first, ahead, rows, panels);           \
  }
DEFINE_TILE(multiply_row, 1, STRIP_PANELS)
DEFINE_TILE(multiply_panel, TILE_ROWS, 1)
#if TILE_PANELS > 1
DEFINE_TILE(multiply_pair, TILE_ROWS, 2)
DEFINE_TILE(multiply_strip, TILE_ROWS, STRIP_PANELS)
#endif

// The usual case of `finish`, for whole vectors, with nothing left to decide in its loop.
INLINE void finish_plainly(STORE_BUFFERS, const sumv* sums, const Row* rows, int row_count,
                           index_t left, int vectors, const bool adds, const Params* p) {
  NO_UNROLL for (int r = 0; r < row_count; ++r) {
    global const x_t* const biases = bias + rows[r].bias + left;
    global const x_t* const residuals = residual + rows[r].residual + left;
    global x_t* const to = y + rows[r].y + left;
    NO_UNROLL for (int j = 0; j < vectors; ++j) {
      sumv v = sums[r * STRIP_PANELS + j] + VALUE_OF(16, vload16(j, biases));
      if (adds) v += VALUE_OF(16, vload16(j, residuals));
      vstore16(activate(v, kClip, p), j, to);
    }
  }
}

INLINE void finish_strip(STORE_BUFFERS, const sumv* sums, const Row* rows, int row_count,
                         index_t left, int columns, const Params* p) {
  const bool plain = (p->activation == kClip || p->activation == kIdentity) && p->scale == 1 &&
                     p->has_bias && p->bias_step == 1 &&
                     (!p->has_residual || p->residual_step == 1);
  const int done = plain ? columns / PANEL : 0;
  if (plain && p->has_residual) {
    finish_plainly(bias, residual, y, sums, rows, row_count, left, done, true, p);
  } else if (plain) {
    finish_plainly(bias, residual, y, sums, rows, row_count, left, done, false, p);
  }
  NO_UNROLL for (int r = 0; r < row_count && done * PANEL < columns; ++r) {
    NO_UNROLL for (int j = done; j * PANEL < columns; ++j) {
      finish(bias, residual, y, sums[r * STRIP_PANELS + j], rows + r, left + j * PANEL,
             MIN(PANEL, columns - j * PANEL), p);
    }
  }
}

KERNEL product(PRODUCT_BUFFERS, Params params, long first_group) {
  const Params* const p = &params;
  if (p->rows == 0) return;
  index_t matrix = GROUP_ID;
  const index_t left = peel(&matrix, p->column_tiles) * p->column_tile;
  const index_t top = peel(&matrix, p->row_tiles) * p->row_tile;
  const int row_count = MIN(p->row_tile, p->rows - top);
  const int columns = MIN(p->column_tile, p->columns - left);
  const Row start = start_of_matrix(matrix, p);
  Row rows[PRODUCT_ROWS];
  NO_UNROLL for (int r = 0; r < row_count; ++r) rows[r] = row_of_matrix(start, top + r, p);

  sum_t stage[PRODUCT_ROWS * STAGE_PITCH] __attribute__((aligned(64)));
  sumv all_sums[PRODUCT_ROWS * PRODUCT_COLUMNS / PANEL];
  const index_t b_pitch = p->depth * PANEL, parts = (p->depth + PRODUCT_DEPTH - 1) / PRODUCT_DEPTH;
  const int part = ((p->depth + parts - 1) / parts + 15) / 16 * 16;
  // The last tile may have rows to spare, and stale bits there could be slow subnormal numbers.
  for (int r = row_count; r % TILE_ROWS != 0; ++r) stage_zeros(stage + r * STAGE_PITCH, part);
  b += start.b + left * p->depth;

  for (index_t k = 0; k < p->depth; k += part) {
    const int depth = MIN(part, p->depth - k);
    const bool last = k + depth == p->depth;
    stage_rows(stage, a, rows, row_count, k, depth, p);
    for (int strip = 0; strip < columns; strip += PRODUCT_STRIP) {
      const int width = MIN(PRODUCT_STRIP, columns - strip), panels = (width + PANEL - 1) / PANEL;
      sumv* const sums = all_sums + (parts > 1 ? strip / PANEL * PRODUCT_ROWS : 0);
      global const x_t* const packed = b + strip * p->depth + k * PANEL;
#if BYTES(X) == 2
      sum_t numbers[PRODUCT_STRIP * PRODUCT_DEPTH] __attribute__((aligned(64)));
      const index_t pitch = PANEL * PRODUCT_DEPTH;
      NO_UNROLL for (int j = 0; j < panels; ++j) {
        NO_UNROLL for (int i = 0; i < depth; ++i) {
          vstore16(VALUE_OF(16, vload16(i, packed + j * b_pitch)), i, numbers + j * pitch);
        }
      }
#else
      global const sum_t* const numbers = packed;
      const index_t pitch = b_pitch;
#endif
      const int spare = row_count % TILE_ROWS;
      const int tiled = row_count - (panels == STRIP_PANELS && spare <= 2 ? spare : 0);
      for (int j = 0, step; j < panels; j += step) {
        step = TILE_PANELS == 1 ? 1 : panels - j == 3 ? 2 : panels - j;
        const int column = strip + j * PANEL;
        global const x_t* const next = column + step * PANEL < columns
                                           ? packed + (j + step) * b_pitch
                                           : b + (k + depth) * PANEL;
        for (int r = 0, t = 0; r < tiled; r += TILE_ROWS, ++t) {
          NO_UNROLL for (int i = r; last && i < MIN(r + TILE_ROWS, row_count); ++i) {
            NO_UNROLL for (int c = column; c < column + step * PANEL; c += PANEL) {
              fetch_ahead(y + rows[i].y + left + c, 1);
              if (p->has_residual) fetch_ahead(residual + rows[i].residual + left + c, 1);
            }
          }
#define TILE_ARGUMENTS                                                                          \
  sums + r *STRIP_PANELS + j, stage + r *STAGE_PITCH, numbers + j *pitch, pitch, depth, k == 0, \
      next + t % 4 * depth *(PANEL / 4)
          if (step == 1) multiply_panel(TILE_ARGUMENTS);
#if TILE_PANELS > 1
          if (step == 2) multiply_pair(TILE_ARGUMENTS);
          if (step == STRIP_PANELS) multiply_strip(TILE_ARGUMENTS);
#endif
        }
      }
      for (int r = tiled; r < row_count; ++r) {
        multiply_row(sums + r * STRIP_PANELS, stage + r * STAGE_PITCH, numbers, pitch, depth,
                     k == 0, packed);
      }
      if (last) finish_strip(bias, residual, y, sums, rows, row_count, left + strip, width, p);
    }
  }
}
