// The 16-bit product on NVIDIA's capability 9, for matrices that are made of aligned chunks of 16
// bytes. It has the ring of product_gpu.cl and its results, but the matrix units read the stages
// themselves while the items fill the next one.

#define LANES 4
#define TERM_WINDOWS 2
#include "kernels/common/addresses.cl"
#include "kernels/common/group_matrices.cl"
#include "kernels/common/local_copies.cl"
#include "kernels/ops/product/terms_gpu.cl"

// A tile has `height` parts of 64 rows, and `columns`. These are in scope wherever a macro needs
// them. A small tile takes longer steps, or it would mostly wait at the barrier.
#define MAX_HEIGHT 2
#define MAX_COLUMNS 128
#define CHUNK 8
#define LINE_CHUNKS (height == 1 && columns <= 64 ? 8 : 4)
#define STEP (LINE_CHUNKS * CHUNK)
#define TILE_ROWS (height * PART_ROWS)
#define A_CHUNKS (TILE_ROWS * LINE_CHUNKS)
#define PANEL_CHUNKS (STEP * PANEL / CHUNK)
#define STAGE_CHUNKS (A_CHUNKS + columns * LINE_CHUNKS)

// The chunks of a stage that an item fetches are GROUP_SIZE apart.
#define MAX_TURNS 4
#define FOR_TURNS(i, chunks) \
  UNROLL for (int i = 0; i < MAX_TURNS; ++i) if (i * GROUP_SIZE < (chunks))
#define FOR_A_TURNS(i) FOR_TURNS(i, A_CHUNKS)
#define FETCHED_ROW(i) ((LOCAL_ID + (i)*GROUP_SIZE) / LINE_CHUNKS)
#define FOR_PARTS(h) UNROLL for (int h = 0; h < MAX_HEIGHT; ++h) if (h < height)
#define FOR_SUMS(i) UNROLL for (int i = 0; i < MAX_COLUMNS / 2; ++i) if (i < columns / 2)

typedef struct {
  Source rows[MAX_TURNS];
  index_t b;    // The item's first chunk, in the first step.
  int columns;  // Those that exist, from its panel on.
} Fetcher;

// Past the last row it reads that one.
INLINE void aim(Fetcher* f, Row start, index_t top, index_t left, local Source* shared,
                const int height, const int columns, const Params* p) {
  const index_t last = (index_t)p->rows - 1;
  FOR_A_TURNS(i) f->rows[i].a = start.a + MIN(top + FETCHED_ROW(i), last) * (uindex_t)p->axes[0].a;
  // Finding a row takes long, so each item finds one, and shares it.
  if (p->windows > 0 || p->row_axes > 1) {
    shared[LOCAL_ID] = source_of(row_of_matrix(start, MIN(top + LOCAL_ID, last), p));
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_A_TURNS(i) f->rows[i] = shared[FETCHED_ROW(i)];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  left += LOCAL_ID / PANEL_CHUNKS * PANEL;
  f->b = start.b + left * (index_t)p->depth + LOCAL_ID % PANEL_CHUNKS * CHUNK;
  f->columns = MIN(columns, (index_t)p->columns - left);
}

// Starts to fill a stage with the step that begins at term `k`.
INLINE void start_step(global const x_t* a, global const x_t* b, const Fetcher* f,
                       local uint4* stage, index_t k, const int height, const int columns,
                       const Params* p) {
  const index_t depth = (index_t)p->depth, first = k + LOCAL_ID % LINE_CHUNKS * CHUNK;
  local uint4* const to_a = stage + swizzled(LOCAL_ID, 16 * LINE_CHUNKS);
  local uint4* const to_b = stage + A_CHUNKS + swizzled(LOCAL_ID, 2 * PANEL);
  if (p->windows == 0) {
    FOR_A_TURNS(i) {
      start_copy(to_a + i * GROUP_SIZE, a + (index_t)(f->rows[i].a + first), first < depth);
    }
  } else {
    const Term term = term_at(first, p);
    FOR_A_TURNS(i) {
      start_copy(to_a + i * GROUP_SIZE, a + (index_t)(f->rows[i].a + term.tap.a),
                 row_has(f->rows[i], term, p));
    }
  }
  const bool exists = k + LOCAL_ID % PANEL_CHUNKS / (PANEL / CHUNK) < depth;
  FOR_TURNS(j, columns * LINE_CHUNKS) {
    const int column = j * (GROUP_SIZE / PANEL_CHUNKS) * PANEL;
    start_copy(to_b + j * GROUP_SIZE, b + (f->b + k * PANEL + column * depth),
               exists && column < f->columns);
  }
}

typedef float Sums[MAX_HEIGHT][MAX_COLUMNS / 2];

INLINE void start_products(Sums sums, local const uint4* stage, const int height,
                           const int columns) {
  const ulong a = matrix_at(stage, 16 * LINE_CHUNKS, 16);
  const ulong b = matrix_at(stage + A_CHUNKS, 2 * PANEL, 16 * PANEL_CHUNKS);
  open_products();
  UNROLL for (int k = 0; k < STEP; k += 16) FOR_PARTS(h) {
    start_product(sums[h], a + (h * PART_ROWS * LINE_CHUNKS + k / CHUNK), b + k * PANEL / CHUNK,
                  columns);
  }
  close_products();
}

// A warp's 16 rows of sums pass through local memory, so that each item gets whole chunks of y.
// A row there holds the first halves of its chunks and then the second, in banks of their own.
#define SPILL_PITCH (columns + 8)
#define SPILL_HALF (columns / 2 + 4)
#define SPILL_CHUNKS (GROUP_SIZE / WARP * 16 * SPILL_PITCH / 4)
#define LANE (LOCAL_ID % WARP)

INLINE void spill_sums(local float* spill, const float* sums, const int columns) {
  spill += LANE / 4 * SPILL_PITCH + LANE / 2 % 2 * SPILL_HALF + LANE % 2 * 2;
  join_warp();
  FOR_SUMS(i) if (i % 2 == 0) {
    *(local float2*)(spill + i / 2 % 2 * 8 * SPILL_PITCH + i / 4 * 4) =
        (float2)(sums[i], sums[i + 1]);
  }
  join_warp();
}

// `residual` and `y` are at the item's chunk of the first row. Only `rows` exist.
INLINE void store_rows(global const x_t* residual, global x_t* y, uint4 biases,
                       local const float* spill, int rows, const int columns, const Params* p) {
  const int across = columns / CHUNK, down = WARP / across, count = MIN(4, 16 / down);
#define FOR_STORED(i) UNROLL for (int i = 0; i < 4; ++i) if (i < count)
#define FOR_HALVES(i) UNROLL for (int i = 0; i < 8; ++i) if (i < 2 * count)
#define HALF_OF(v, i) floats_of_4((i) % 2 ? (v).hi : (v).lo)
  NO_UNROLL for (int row = LANE / across; row < MIN(16, rows); row += count * down) {
    uint4 residuals[4];
    if (p->has_residual) FOR_STORED(i) {
        const index_t at = MIN(row + i * down, rows - 1) * (index_t)p->axes[0].residual;
        residuals[i] = LOAD_ALIGNED(uint, 4, residual + at);
      }
    sumv v[8];
    FOR_HALVES(i) {
      v[i] = *(local const sumv*)(spill + (row + i / 2 * down) * SPILL_PITCH + i % 2 * SPILL_HALF +
                                  LANE % across * 4);
    }
    if (p->scale != 1) FOR_HALVES(i) v[i] *= p->scale;
    if (p->has_bias) FOR_HALVES(i) v[i] += HALF_OF(biases, i);
    if (p->has_residual) FOR_HALVES(i) v[i] += HALF_OF(residuals[i / 2], i);
    activate_registers(v, 2 * count, &p->activation);
    FOR_STORED(i) {
      const uint4 chunk = (uint4)(words_of_4(v[2 * i]), words_of_4(v[2 * i + 1]));
      global x_t* const to = y + (row + i * down) * (index_t)p->axes[0].y;
      if (row + i * down < rows) STORE_ALIGNED(uint, 4, chunk, to);
    }
  }
}

// `ring` has `stages` stages.
INLINE void compute_tile(PRODUCT_BUFFERS, index_t matrix, local uint4* ring, const int height,
                         const int columns, const int stages, const Params* p) {
  const index_t left = peel(&matrix, p->column_tiles) * columns;
  const index_t top = peel(&matrix, p->row_tiles) * TILE_ROWS;
  const index_t depth = (index_t)p->depth, rows = (index_t)p->rows;
  const index_t y_step = (index_t)p->axes[0].y, residual_step = (index_t)p->axes[0].residual;
  const Row start = start_of_matrix(matrix, p);
  Fetcher f;
  aim(&f, start, top, left, (local Source*)ring, height, columns, p);
  NO_UNROLL for (int i = 0; i < stages - 1; ++i) {
    local uint4* const stage = ring + i * STAGE_CHUNKS;
    if (i * STEP < depth) start_step(a, b, &f, stage, i * STEP, height, columns, p);
    close_copies();
  }

  const index_t column = left + LANE % (columns / CHUNK) * CHUNK;
  const bool exists = column < (index_t)p->columns;
  uint4 biases = 0;
  if (p->has_bias && exists) biases = LOAD_ALIGNED(uint, 4, bias + (start.bias + column));
  if (p->has_residual && LOCAL_ID < MIN(TILE_ROWS, rows - top)) {
    UNROLL for (int c = 0; c < MAX_COLUMNS; c += 32) {
      if (c < columns && left + c < (index_t)p->columns)
        fetch_ahead(residual + (start.residual + (top + LOCAL_ID) * residual_step + left + c), 1);
    }
  }

  Sums sums;
  FOR_PARTS(h) FOR_SUMS(i) sums[h][i] = 0;
  int filled = stages - 1;  // The stage that is filled next, while the one after it is multiplied.
  NO_UNROLL for (index_t k = (stages - 1) * STEP; k < depth + (stages - 1) * STEP; k += STEP) {
    local uint4* const stage = ring + filled * STAGE_CHUNKS;
    filled = filled + 1 == stages ? 0 : filled + 1;
    await_oldest(stages);
    show_copies();
    barrier(CLK_LOCAL_MEM_FENCE);
    start_products(sums, ring + filled * STAGE_CHUNKS, height, columns);
    if (k < depth) start_step(a, b, &f, stage, k, height, columns, p);
    close_copies();
    await_products();
    FOR_PARTS(h) FOR_SUMS(i) hold_sum(&sums[h][i]);
  }

  barrier(CLK_LOCAL_MEM_FENCE);
  local float* const spill = (local float*)ring + LOCAL_ID / WARP * 16 * SPILL_PITCH;
  FOR_PARTS(h) {
    const index_t row = top + h * PART_ROWS + LOCAL_ID / WARP * 16;
    spill_sums(spill, sums[h], columns);
    store_rows(residual + (start.residual + row * residual_step + column),
               y + (start.y + row * y_step + column), biases, spill,
               exists ? MIN(16, rows - row) : 0, columns, p);
  }
}

// Its name has the rows and the columns of its tile.
#define DEFINE_PRODUCT(name, parts, width, ring_stages)                                        \
  KERNEL product_##name(PRODUCT_BUFFERS, Params p, long first_group) {                         \
    enum { height = parts, columns = width, stages = ring_stages };                            \
    local uint4 ring[MAX(stages * STAGE_CHUNKS, SPILL_CHUNKS)] __attribute__((aligned(1024))); \
    if (p.rows == 0) return;                                                                   \
    compute_tile(a, b, bias, residual, y, GROUP_ID, ring, height, columns, stages, &p);        \
  }
DEFINE_PRODUCT(64x32, 1, 32, 4)
DEFINE_PRODUCT(64x64, 1, 64, 3)
DEFINE_PRODUCT(64x128, 1, 128, 4)
DEFINE_PRODUCT(128x32, 2, 32, 3)
DEFINE_PRODUCT(128x64, 2, 64, 4)
DEFINE_PRODUCT(128x128, 2, 128, 3)
