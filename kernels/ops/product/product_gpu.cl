// The product on a GPU. A group of SIDE x SIDE items takes a square of y. It brings DEPTH terms of
// its rows and columns into local memory while it multiplies the previous ones, and each item holds
// 4 x 4 sums.

#define LANES 4
#include "kernels/ops/product/rows.cl"

#define DEPTH 16
#define SQUARE (4 * SIDE)
#define FETCHES (SQUARE * DEPTH / GROUP_SIZE)
// In vectors. The odd one spreads a column over the banks.
#define A_PITCH (SIDE + 1)

// Neighbouring items take neighbouring terms of a, and neighbouring columns of a panel of b.
// Whatever lies outside is zero in both.
INLINE void fetch(x_t* from_a, x_t* from_b, global const x_t* a, global const x_t* b,
                  local const Row* rows, index_t left, index_t first, const Params* p) {
  const index_t depth = (index_t)p->depth, k = first + LOCAL_ID % DEPTH;
  index_t number = MIN(k, depth - 1);
  const index_t channel = peel(&number, p->channels);
  const Tap tap = tap_at(number, p);
  UNROLL for (int i = 0; i < FETCHES; ++i) {
    const int at = LOCAL_ID + i * GROUP_SIZE;
    local const Row* const row = rows + at / DEPTH;
    const bool valid = k < depth && TAP_IS_INSIDE(*row, tap, 0) && TAP_IS_INSIDE(*row, tap, 1) &&
                       TAP_IS_INSIDE(*row, tap, 2);
    from_a[i] = valid ? a[(index_t)(row->a + tap.a + channel * (index_t)p->a_step)] : 0;
    const index_t term = first + at / PANEL % DEPTH, column = left + at / (PANEL * DEPTH) * PANEL;
    from_b[i] = term < depth && column < (index_t)p->columns
                    ? b[column * depth + term * PANEL + at % PANEL]
                    : 0;
  }
}

KERNEL product(PRODUCT_BUFFERS, Params params, long first_group) {
  local Row rows[SQUARE];
  local sumv a_tile[DEPTH * A_PITCH], b_tile[DEPTH * SIDE];
  const Params* const p = &params;
  if (p->rows == 0) return;
  index_t matrix = GROUP_ID;
  const index_t left = peel(&matrix, p->column_tiles) * SQUARE;
  const index_t top = peel(&matrix, p->row_tiles) * SQUARE;
  const Row start = start_of_matrix(matrix, p);
  if (LOCAL_ID < SQUARE) {
    rows[LOCAL_ID] = row_of_matrix(start, MIN(top + LOCAL_ID, (index_t)p->rows - 1), p);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const int down = LOCAL_ID / SIDE, across = LOCAL_ID % SIDE;
  sumv sums[4] = {(sumv)0, (sumv)0, (sumv)0, (sumv)0};
  x_t from_a[FETCHES], from_b[FETCHES];
  fetch(from_a, from_b, a, b + start.b, rows, left, 0, p);
  for (index_t first = 0; first < (index_t)p->depth; first += DEPTH) {
    UNROLL for (int i = 0; i < FETCHES; ++i) {
      const int at = LOCAL_ID + i * GROUP_SIZE;
      ((local sum_t*)a_tile)[at % DEPTH * 4 * A_PITCH + at / DEPTH] = VALUE_OF(1, from_a[i]);
      ((local sum_t*)
           b_tile)[at / PANEL % DEPTH * SQUARE + at / (PANEL * DEPTH) * PANEL + at % PANEL] =
          VALUE_OF(1, from_b[i]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    fetch(from_a, from_b, a, b + start.b, rows, left, first + DEPTH, p);
    UNROLL for (int k = 0; k < DEPTH; ++k) {
      const sumv u = a_tile[k * A_PITCH + down], v = b_tile[k * SIDE + across];
      sums[0] = MULTIPLY_ADD((sumv)u.s0, v, sums[0]);
      sums[1] = MULTIPLY_ADD((sumv)u.s1, v, sums[1]);
      sums[2] = MULTIPLY_ADD((sumv)u.s2, v, sums[2]);
      sums[3] = MULTIPLY_ADD((sumv)u.s3, v, sums[3]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  const index_t column = left + 4 * across;
  NO_UNROLL for (int i = 0; i < 4; ++i) {
    if (top + 4 * down + i >= (index_t)p->rows || column >= (index_t)p->columns) continue;
    const Row row = rows[4 * down + i];
    const sumv v = i == 0 ? sums[0] : i == 1 ? sums[1] : i == 2 ? sums[2] : sums[3];
    finish(bias, residual, y, v, &row, column, MIN(4, (index_t)p->columns - column), p);
  }
}
