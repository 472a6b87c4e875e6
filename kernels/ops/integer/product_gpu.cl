// The integer product on a GPU. A group passes its rows and columns through local memory, a part of
// the depth at a time, and each item adds up 8 rows of 4 columns.

#define LANES 4
#define ITEM_ROWS 8
#include "kernels/ops/integer/terms_gpu.cl"

#define ROWS (GROUP_SIZE / 2)
#define VECTORS (INTEGER_GPU_COLUMNS / LANES)
#define WORDS VECTORS  // Of a part. A team of so many items reads one row of it.
#define TEAMS (GROUP_SIZE / VECTORS)

KERNEL integer_product(PRODUCT_BUFFERS, Params params, long first_group) {
  local int4 a_part[WORDS][ROWS / 4 + 1];  // The last one spreads the words over the banks.
  local int4 b_part[WORDS][VECTORS];
  const Params* const p = &params;
  if (p->rows == 0) return;
  const Block block = block_of(GROUP_ID, p);
  const int lane = LOCAL_ID % VECTORS, team = LOCAL_ID / VECTORS;
  const index_t top = block.top + team * ITEM_ROWS, left = block.left + lane * LANES;
  const uint a_zero = x_zero[block.job * (index_t)p->a_zero_job] ^ p->a_flip;
  const index_t words = (p->depth + 3) / 4;
  x += block.job * (index_t)p->a_job + block.matrix * (index_t)p->a_matrix;
  b = start_of_columns(b, block, left, p);

  Origin origins[ITEM_ROWS];
  FOR_ROWS origins[r] = origin_of(MIN(top + r, (index_t)p->rows - 1), p);
  int4 sums[ITEM_ROWS], row_sums[2] = {(int4)0, (int4)0};
  FOR_ROWS sums[r] = 0;
  for (index_t first = 0; first < words; first += WORDS) {
    uint own[ITEM_ROWS];
    read_words(own, x, origins, 4 * (first + lane), a_zero, p);
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (int w = team; w < WORDS; w += TEAMS) {
      const bool exists = b != 0 && first + w < words;
      b_part[w][lane] = exists ? LOAD_ALIGNED(int, 4, b + (first + w) * INTEGER_PANEL) : (int4)0;
    }
    a_part[lane][2 * team] = as_int4((uint4)(own[0], own[1], own[2], own[3]));
    a_part[lane][2 * team + 1] = as_int4((uint4)(own[4], own[5], own[6], own[7]));
    barrier(CLK_LOCAL_MEM_FENCE);
    const int count = MIN(WORDS, words - first);
    for (int w = 0; w < count; ++w) {
      const int4 columns = b_part[w][lane];
      UNROLL for (int h = 0; h < 2; ++h) {
        const int4 rows = a_part[w][2 * team + h];
        sums[4 * h] = add_byte_products(sums[4 * h], rows.xxxx, columns);
        sums[4 * h + 1] = add_byte_products(sums[4 * h + 1], rows.yyyy, columns);
        sums[4 * h + 2] = add_byte_products(sums[4 * h + 2], rows.zzzz, columns);
        sums[4 * h + 3] = add_byte_products(sums[4 * h + 3], rows.wwww, columns);
        if (p->has_b_zero) row_sums[h] = add_byte_products(row_sums[h], rows, (int4)0x01010101);
      }
    }
  }

  if (left >= p->columns) return;
  const int count = MIN(LANES, p->columns - left);
  const Columns c = columns_of(TERMS, column_sums, b_zero, block, left, count, a_zero, p);
  const int each[ITEM_ROWS] = {row_sums[0].x, row_sums[0].y, row_sums[0].z, row_sums[0].w,
                               row_sums[1].x, row_sums[1].y, row_sums[1].z, row_sums[1].w};
  residual += block.job * (index_t)p->store.residual_job_stride;
  y += block.job * (index_t)p->y_job;
  FOR_ROWS {
    if (top + r >= p->rows) continue;
    const index_t at = block.matrix * (index_t)p->y_matrix + (top + r) * (index_t)p->y_row + left;
    store_sums(sums[r] + c.offset - c.zero * each[r], c.rescaling, residual + at, y + at, count,
               &p->store);
  }
}
