// The product on a GPU. A group takes a tile of y. Steps of the depth pass through a ring of stages
// in local memory, which fill while an earlier one is multiplied.

#define LANES 4
#include "kernels/ops/product/sums_gpu.cl"

// Where a row of the tile is stored.
typedef struct {
  index_t bias, residual, y;
} Target;

#if SUMS_F32
// For y and addends that are made of aligned vectors.
INLINE void store_vectors(STORE_BUFFERS, sumv* own, xv biases, local const Target* targets,
                          int rows, index_t column, const int height, const Params* p) {
  xv residuals[MAX_HEIGHT];
  if (p->has_residual) FOR_ROWS(i) {
      residuals[i] = LOAD_ALIGNED(STORED(X), 4, residual + (targets[OWN_ROW(i)].residual + column));
    }
  if (p->scale != 1) FOR_ROWS(i) own[i] *= p->scale;
  if (p->has_bias) FOR_ROWS(i) own[i] += VALUE_OF(4, biases);
  if (p->has_residual) FOR_ROWS(i) own[i] += VALUE_OF(4, residuals[i]);
  activate_registers(own, height, &p->activation);
  FOR_ROWS(i) {
    global x_t* const to = y + (targets[OWN_ROW(i)].y + column);
    if (OWN_ROW(i) < rows) STORE_ALIGNED(STORED(X), 4, bits_of(own[i]), to);
  }
}
#endif

// For any. This is too long to unroll, so the sums go where a loop can index them.
INLINE void store_elements(STORE_BUFFERS, const sumv* own, local const Target* targets, int rows,
                           index_t column, local sumv* spill, const int height, const Params* p) {
  FOR_ROWS(i) spill[i * GROUP_SIZE + LOCAL_ID] = own[i];
  NO_UNROLL for (int i = 0; i < height && OWN_ROW(i) < rows; ++i) {
    const Target target = targets[OWN_ROW(i)];
    const Row row = {0, 0, target.bias, target.residual, target.y, {0, 0, 0}};
    const int count = MIN(4, (index_t)p->columns - column);
    sumv v = with_addends(bias, residual, spill[i * GROUP_SIZE + LOCAL_ID], &row, column, count, p);
#if SUMS_F32
    v = activated(v, p->activation.function, &p->activation);
#endif
    x_t lanes[4];
    STORE(4, bits_of(v), lanes);
    UNROLL for (int c = 0; c < 4; ++c) {
      if (c < count) y[row.y + column + c] = lanes[c];
    }
  }
}

#define SPILL_CHUNKS(height) (GROUP_SIZE * (height) * (int)sizeof(sumv) / 16)
#define STORE_CHUNKS(height) (SPILL_CHUNKS(height) + DOWN * (height)*2)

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
  const bool in_vectors = SUMS_F32 && p->stores_vectors;
  xv biases[MAX_WIDTH];  // Loaded together, since each would be waited for.
  FOR_BLOCKS(j) {
    const bool exists = in_vectors && p->has_bias && j * BLOCK + OWN_COLUMN < columns;
    global const x_t* const from = bias + (start.bias + left + j * BLOCK + OWN_COLUMN);
    biases[j] = exists ? LOAD_ALIGNED(STORED(X), 4, from) : (xv)0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (LOCAL_ID < height * DOWN) targets[LOCAL_ID] = target;
  barrier(CLK_LOCAL_MEM_FENCE);
  NO_UNROLL for (int block = 0; block < width && block * BLOCK < columns; ++block) {
    sumv own[MAX_HEIGHT];
    take_block(own, sums, height);
    drop_block(sums, height, width);
    const xv own_biases = biases[0];
    FOR_BLOCKS(j) if (j > 0) biases[j - 1] = biases[j];
    // An item past the last column stores no row. It may not branch around the stores instead: PoCL
    // puts a barrier in their loops, and then sends all items the way of the first.
    const bool exists = block * BLOCK + OWN_COLUMN < columns;
    const index_t column = left + (exists ? block * BLOCK + OWN_COLUMN : 0);
    const int stored = exists ? rows : 0;
#if SUMS_F32
    if (in_vectors)
      store_vectors(bias, residual, y, own, own_biases, targets, stored, column, height, p);
#endif
    if (!in_vectors)
      store_elements(bias, residual, y, own, targets, stored, column, spill, height, p);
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
#if TILES > 1
DEFINE_PRODUCT(64x64, 4, 2, 4)
DEFINE_PRODUCT(128x32, 8, 1, 3)
#endif
#if TILES > 3
DEFINE_PRODUCT(128x64, 8, 2, 3)
DEFINE_PRODUCT(128x128, 8, 4, 3)
#endif
