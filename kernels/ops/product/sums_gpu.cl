// Two ways in which a group multiplies a stage: on the matrix units, and their portable twin. Each
// adds a sum's terms in one order, whatever the tile.
//
// In the end an item gets 4 neighbouring columns of each block, in some of the rows.

#include "kernels/common/item_grid.cl"
#include "kernels/common/matrix_units.cl"
#include "kernels/ops/product/tiles_gpu.cl"

typedef sumv Sums[MAX_HEIGHT][MAX_WIDTH];

#define FOR_ROWS(i) UNROLL for (int i = 0; i < MAX_HEIGHT; ++i) if (i < height)

// The next block becomes the first. Choosing a block by its number would put the sums in memory.
INLINE void drop_block(Sums sums, const int height, const int width) {
  FOR_BLOCKS(j) {
    if (j > 0) FOR_ROWS(i) sums[i][j - 1] = sums[i][j];
  }
}

#if MATRIX_UNITS
// Each of the four warps has half of the rows, and half of each block.
#define LANE (LOCAL_ID % WARP)
#define WARP_TOP(height) (LOCAL_ID / (2 * WARP) * (height) * (DOWN / 2))
#define WARP_HALF (LOCAL_ID / WARP % 2)
#define OWN_ROW(i) (WARP_TOP(height) + LANE / 4 + 8 * (i))
#define OWN_COLUMN (16 * WARP_HALF + LANE % 2 * 8 + LANE / 2 % 2 * 4)

INLINE void multiply_stage(Sums sums, local const uint4* stage, const int height, const int width) {
  UNROLL for (int k = 0; k < 2; ++k) {
    uint4 a[MAX_HEIGHT / 2], b[MAX_WIDTH];
    FOR_FETCHED(i) {
      a[i] = load_parts(stage + (WARP_TOP(height) + 16 * i) * 4 +
                        shuffled(LANE % 16, 2 * k + LANE / 16));
    }
    FOR_BLOCKS(j) {
      b[j] = load_transposed_parts(stage + STAGE_CHUNKS(height, j) + 64 * k +
                                   shuffled(LANE % 16, 2 * WARP_HALF + LANE / 16));
    }
    FOR_BLOCKS(j) FOR_FETCHED(i) {
      sums[2 * i][j] = add_matrix_product(a[i], b[j].lo, sums[2 * i][j]);
      sums[2 * i + 1][j] = add_matrix_product(a[i], b[j].hi, sums[2 * i + 1][j]);
    }
  }
}

// The first block. An item has two columns of two matrices, and trades one pair with its neighbour.
INLINE void take_block(sumv* own, Sums sums, const int height) {
  FOR_ROWS(i) {
    const sumv first = sums[i / 2 * 2][0], second = sums[i / 2 * 2 + 1][0];
    const float2 left = i % 2 ? first.hi : first.lo, right = i % 2 ? second.hi : second.lo;
    const float2 given = LANE % 2 ? left : right;
    const float2 taken = (float2)(of_neighbour(given.x), of_neighbour(given.y));
    own[i] = LANE % 2 ? (sumv)(taken, right) : (sumv)(left, taken);
  }
}

#else
#define OWN_ROW(i) (item_down(8) + (i)*DOWN)
#define OWN_COLUMN (item_across(8) * 4)

INLINE void multiply_stage(Sums sums, local const uint4* stage, const int height, const int width) {
  local const xv* const lines = (local const xv*)(stage + STAGE_CHUNKS(height, 0)) + item_across(8);
  UNROLL for (int chunk = 0; chunk < 4; ++chunk) {
    sum_t a[MAX_HEIGHT][CHUNK];
    FOR_ROWS(i) {
      STORE(CHUNK, VALUE_OF(CHUNK, AS(STORED(X), CHUNK, stage[shuffled(OWN_ROW(i), chunk)])), a[i]);
    }
    UNROLL for (int k = 0; k < CHUNK; ++k) {
      sumv b[MAX_WIDTH];
      FOR_BLOCKS(j) b[j] = VALUE_OF(4, lines[(j * STEP + chunk * CHUNK + k) * 8]);
      FOR_ROWS(i) FOR_BLOCKS(j) sums[i][j] = MULTIPLY_ADD((sumv)a[i][k], b[j], sums[i][j]);
    }
  }
}

INLINE void take_block(sumv* own, Sums sums, const int height) { FOR_ROWS(i) own[i] = sums[i][0]; }
#endif
