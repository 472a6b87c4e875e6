// The integer product on a CPU. An item stages the rows of its block. It then runs a strip of a few
// panels down all of them, with a tile of sums in registers.

#define LANES 16
#include "kernels/ops/integer/stage_cpu.cl"

#define TILE_ROWS INTEGER_TILE_ROWS
#if defined(__AVX512F__) && VNNI
#define STRIP_PANELS 4
#elif defined(__AVX512F__)
#define STRIP_PANELS 2
#else
#define STRIP_PANELS 1
#endif

typedef struct {
  Columns columns[STRIP_PANELS];
  const Params* p;
  const int* stage;
  const int* row_sums;
  index_t pitch;  // In words.
  int rows, last_lanes;
  global const int* b;
  global const uchar* residual;
  global y_t* y;
} Strip;

#define FOR_PANELS UNROLL for (int j = 0; j < STRIP_PANELS; ++j) if (j < panels)
#define FOR_ROWS UNROLL for (int r = 0; r < TILE_ROWS; ++r)
#define FOR_TILE FOR_ROWS FOR_PANELS

// For the rows at the end of a block, and the columns at the end of y.
static __attribute__((noinline)) void store_part(const Strip* restrict s, const intv* sums, int top,
                                                 int panels) {
  NO_UNROLL for (int r = 0; r < MIN(TILE_ROWS, s->rows - top); ++r) {
    NO_UNROLL for (int j = 0; j < panels; ++j) {
      const index_t at = (top + r) * s->p->y_row + j * LANES;
      store_sums(sums[r * panels + j], s->columns[j].rescaling, s->residual + at, s->y + at,
                 j == panels - 1 ? s->last_lanes : LANES, &s->p->store);
    }
  }
}

INLINE void store_tile(intv tile[TILE_ROWS][STRIP_PANELS], const Strip* s, int top,
                       IntegerStoreParams store, const bool rectifies, const int panels) {
  const index_t y_row = s->p->y_row;
  global const uchar* const residual = s->residual + top * y_row;
  global y_t* const y = s->y + top * y_row;
  FOR_PANELS {
    const Rescaling own = s->columns[j].rescaling,
                    rescaling = rectifies ? for_positive_results(own) : own;
    FOR_ROWS {
      const index_t at = r * y_row + j * LANES;
      store_sums(tile[r][j], rescaling, residual + at, y + at, LANES, &store);
    }
  }
}

INLINE void multiply_tiles(const Strip* restrict s, const int panels) {
  const Params* const p = s->p;
  const index_t words = (p->depth + 3) / 4, pitch = s->pitch;
  NO_UNROLL for (int top = 0; top < s->rows; top += TILE_ROWS) {
    intv tile[TILE_ROWS][STRIP_PANELS];
    FOR_TILE tile[r][j] = s->columns[j].offset;
    if (p->has_b_zero) FOR_TILE tile[r][j] -= s->columns[j].zero * s->row_sums[top + r];
    const int* a = s->stage + top * pitch;
    global const int* b = s->b;
    index_t left = words;
    NO_UNROLL do {
      FOR_TILE tile[r][j] =
          add_byte_products(tile[r][j], (intv)a[r * pitch], vload16(0, b + j * words * LANES));
      ++a, b += LANES;
    }
    while (--left > 0)
      ;

    if (top + TILE_ROWS > s->rows || s->last_lanes < LANES) {
      intv sums[TILE_ROWS * STRIP_PANELS];
      FOR_TILE sums[r * panels + j] = tile[r][j];
      store_part(s, sums, top, panels);
      continue;
    }
    if (BYTES(Y) == 1 && !FIXED_POINT && p->store.has_residual) {
      store_tile(tile, s, top, p->store, false, panels);
    } else if (FIXED_POINT && p->store.least >= 0) {
      store_tile(tile, s, top, plain_store(&p->store), true, panels);
    } else {
      store_tile(tile, s, top, plain_store(&p->store), false, panels);
    }
  }
}

// A function of its own, so that nothing else competes for the registers.
#define DEFINE_STRIP(panels)                                                         \
  static __attribute__((noinline)) void multiply_##panels(const Strip* restrict s) { \
    multiply_tiles(s, panels);                                                       \
  }
DEFINE_STRIP(1)
#if STRIP_PANELS > 1
DEFINE_STRIP(2)
#endif
#if STRIP_PANELS > 2
DEFINE_STRIP(3)
DEFINE_STRIP(4)
#endif

KERNEL integer_product(PRODUCT_BUFFERS, Params params, long first_group) {
  const Params* const p = &params;
  if (p->rows == 0) return;
  const Block block = block_of(GROUP_ID, p);
  const int columns = MIN(p->column_tile, p->columns - block.left);
  const int a_zero = x_zero[block.job * p->a_zero_job] ^ p->a_flip;
  const index_t a_start = block.job * p->a_job + block.matrix * p->a_matrix;
  const Source source = {x + a_start, p->a_count - a_start, p->a_flip * 0x01010101u,
                         a_zero * 0x01010101u};

  int stage[(INTEGER_STAGE + 2 * INTEGER_LINE) / 4] __attribute__((aligned(64)));
  int row_sums[INTEGER_ROWS];
  const index_t pitch = pitch_of_stage(p);
  Strip s;
  s.p = p, s.stage = stage, s.row_sums = row_sums, s.pitch = pitch / 4;
  s.rows = MIN(p->row_tile, p->rows - block.top);
  stage_rows((uchar*)stage, row_sums, pitch, source, block.top, s.rows, p);

  const index_t words = (p->depth + 3) / 4, padded = (p->columns + LANES - 1) / LANES * LANES;
  const index_t y_start = block.matrix * p->y_matrix + block.top * p->y_row;
  for (int done = 0, panels; done < columns; done += panels * LANES) {
    // Strips of about the same width, since a narrow one is slow.
    const int rest = (columns - done + LANES - 1) / LANES;
    const int strips = (rest + STRIP_PANELS - 1) / STRIP_PANELS;
    panels = (rest + strips - 1) / strips;
    const index_t left = block.left + done;
    NO_UNROLL for (int j = 0; j < panels; ++j) {
      s.last_lanes = MIN(LANES, columns - done - j * LANES);
      s.columns[j] =
          columns_of(TERMS, column_sums, b_zero, block, left + j * LANES, s.last_lanes, a_zero, p);
    }
    s.b = b + block.job * p->b_job + (block.matrix * padded + left) * words;
    s.residual = residual + block.job * p->store.residual_job_stride + y_start + left;
    s.y = y + block.job * p->y_job + y_start + left;
    if (panels == 1) multiply_1(&s);
#if STRIP_PANELS > 1
    if (panels == 2) multiply_2(&s);
#endif
#if STRIP_PANELS > 2
    if (panels == 3) multiply_3(&s);
    if (panels == 4) multiply_4(&s);
#endif
  }
}
