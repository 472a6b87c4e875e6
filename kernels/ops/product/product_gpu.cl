// The product on a GPU. A group takes a tile of y. Steps of the depth pass through a ring of stages
// in local memory, which fill while an earlier one is multiplied.

#define LANES 4
#include "kernels/ops/product/sums_gpu.cl"

// Where a row of the tile is stored.
typedef struct {
  index_t bias, residual, y;
} Target;

INLINE void store_block(STORE_BUFFERS, const sumv* own, local const Target* targets, int rows,
                        index_t column, local sumv* spill, const int height, const Params* p) {
#if SUMS_F32
  if (p->stores_vectors && only_clips(&p->activation)) {
    xv residuals[MAX_HEIGHT];
    FOR_ROWS(i) {
      global const x_t* const from = residual + (targets[OWN_ROW(i)].residual + column);
      if (p->has_residual) residuals[i] = LOAD_ALIGNED(STORED(X), 4, from);
    }
    const sumv biases =
        p->has_bias ? VALUE_OF(4, LOAD_ALIGNED(STORED(X), 4, bias + (targets->bias + column)))
                    : -0.0f;
    FOR_ROWS(i) {
      sumv v = own[i] * p->scale + biases;
      if (p->has_residual) v += VALUE_OF(4, residuals[i]);
      const xv bits = bits_of(clip_lanes(v, p->activation.least, p->activation.most));
      if (OWN_ROW(i) < rows)
        STORE_ALIGNED(STORED(X), 4, bits, y + (targets[OWN_ROW(i)].y + column));
    }
    return;
  }
#endif
  // This is too long to unroll, so the sums go where a loop can index them.
  FOR_ROWS(i) spill[OWN_ROW(i) * SPILL_PITCH + LOCAL_ID % 8] = own[i];
  NO_UNROLL for (int r = OWN_ROW(0); r < rows; r += DOWN) {
    const Row row = {0, 0, targets[r].bias, targets[r].residual, targets[r].y, {0, 0, 0}};
    const int count = MIN(4, (index_t)p->columns - column);
    sumv v =
        with_addends(bias, residual, spill[r * SPILL_PITCH + LOCAL_ID % 8], &row, column, count, p);
#if SUMS_F32
    v = activated(v, p->activation.function, &p->activation);
#endif
    if (p->stores_vectors) {
      STORE_ALIGNED(STORED(X), 4, bits_of(v), y + (row.y + column));
      continue;
    }
    x_t lanes[4];
    STORE(4, bits_of(v), lanes);
    UNROLL for (int i = 0; i < 4; ++i) {
      if (i < count) y[row.y + column + i] = lanes[i];
    }
  }
}

#define SPILL_CHUNKS(height) (DOWN * (height)*SPILL_PITCH * (int)sizeof(sumv) / 16)
#define STORE_CHUNKS(height) (SPILL_CHUNKS(height) + DOWN * (height)*2)

INLINE void await_oldest(const int stages) {
  if (stages == 2) await_copies(0);
  if (stages == 3) await_copies(1);
  if (stages == 4) await_copies(2);
  if (stages == 8) await_copies(6);
}

// `ring` has `stages` stages.
INLINE void compute_tile(PRODUCT_BUFFERS, index_t matrix, local uint4* ring, const int height,
                         const int width, const int stages, const Params* p) {
  const index_t left = peel(&matrix, p->column_tiles) * width * BLOCK;
  const index_t top = peel(&matrix, p->row_tiles) * height * DOWN;
  const index_t depth = (index_t)p->depth, columns = (index_t)p->columns - left;
  const int rows = MIN(height * DOWN, (index_t)p->rows - top);
  const Row start = start_of_matrix(matrix, p);
  // Finding a row takes long, so each item finds one, and shares it.
  const Row row = row_of_matrix(start, top + MIN(LOCAL_ID, rows - 1), p);
  const Target target = {row.bias, row.residual, row.y};
  local Source* const sources = (local Source*)ring;
  if (LOCAL_ID < height * DOWN) sources[LOCAL_ID] = source_of(row);
  if (p->has_residual && p->stores_vectors && LOCAL_ID < rows) {
    FOR_BLOCKS(j) {
      if (j * BLOCK < columns) fetch_ahead(residual + (row.residual + left + j * BLOCK), 1);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  Fetcher f;
  aim(&f, a, sources, b + (start.b + left * depth), columns, height, width, p);

  Sums sums;
  FOR_ROWS(i) FOR_BLOCKS(j) sums[i][j] = 0;
  int filled = 0;  // The stage that is filled next. The one after it is multiplied meanwhile.
  NO_UNROLL for (index_t k = 0; k < depth + (stages - 1) * STEP; k += STEP) {
    const bool multiplies = k >= (stages - 1) * STEP;
    local uint4* const stage = ring + filled * STAGE_CHUNKS(height, width);
    filled = filled + 1 == stages ? 0 : filled + 1;
    await_oldest(stages);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (k < depth) start_step(&f, stage, k, height, width, p);
    close_copies();
    if (multiplies)
      multiply_stage(sums, ring + filled * STAGE_CHUNKS(height, width), height, width);
    if (k < depth) end_step(&f, stage, height, width, p);
  }

  local sumv* const spill = (local sumv*)ring;
  local Target* const targets = (local Target*)(ring + SPILL_CHUNKS(height));
  barrier(CLK_LOCAL_MEM_FENCE);
  if (LOCAL_ID < height * DOWN) targets[LOCAL_ID] = target;
  barrier(CLK_LOCAL_MEM_FENCE);
  NO_UNROLL for (int block = 0; block < width && block * BLOCK < columns; ++block) {
    sumv own[MAX_HEIGHT];
    take_block(own, sums, spill, height);
    drop_block(sums, height, width);
    const int column = block * BLOCK + LOCAL_ID % 8 * 4;
    if (column >= columns) continue;
    store_block(bias, residual, y, own, targets, rows, left + column, spill, height, p);
  }
}

// Its name has the rows and the columns of its tile in a group of 128.
#define DEFINE_PRODUCT(name, height, width, most_stages)                              \
  KERNEL product_##name(PRODUCT_BUFFERS, Params p, long first_group) {                \
    enum { stages = ASYNC_COPIES ? most_stages : 2 };                                 \
    local uint4 ring[MAX(stages * STAGE_CHUNKS(height, width), STORE_CHUNKS(height))] \
        __attribute__((aligned(32)));                                                 \
    if (p.rows == 0) return;                                                          \
    compute_tile(a, b, bias, residual, y, GROUP_ID, ring, height, width, stages, &p); \
  }
DEFINE_PRODUCT(32x32, 2, 1, 8)
#if ALL_TILES
DEFINE_PRODUCT(64x64, 4, 2, 4)
DEFINE_PRODUCT(128x32, 8, 1, 3)
DEFINE_PRODUCT(128x64, 8, 2, 3)
DEFINE_PRODUCT(128x128, 8, 4, 3)
#endif
