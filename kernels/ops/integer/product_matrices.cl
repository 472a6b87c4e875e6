// The integer product on NVIDIA's matrix units; product_gpu.cl is its portable twin. Steps of 64
// terms pass through a ring of stages in local memory. Each warp takes 32 rows of the group's tile.
//
// Of each block of 32 columns, matrix j takes those that leave j when divided by 4. An item then
// reads its part of four matrices at once, and ends with the sums of 8 neighbouring columns.

#define LANES 8
#define ITEM_ROWS 4  // That an item fetches, and that it stores.
#include "kernels/common/local_copies.cl"
#include "kernels/common/matrix_units.cl"
#include "kernels/ops/integer/terms_gpu.cl"

#define STAGES 3
#define STEP_WORDS 16
#define BLOCKS (INTEGER_GPU_COLUMNS / 32)
#define LINE_CHUNKS (INTEGER_GPU_COLUMNS / 4)
#define LANE (LOCAL_ID % WARP)
#define WARP_TOP (LOCAL_ID / WARP * 32)
#define FETCHED_ROW(r) (LOCAL_ID / 4 + (r)*32)
#define EACH_BYTE 0x01010101u
#define FOR(i, count) UNROLL for (int i = 0; i < (count); ++i)

// The bytes of a are as they are stored.
typedef struct {
  uint4 a[GROUP_SIZE * 4];
  uint4 b[STEP_WORDS][LINE_CHUNKS + 2];  // The last two spread the lines over the banks.
} Stage;

// Past the depth, a is 0 as u8.
INLINE void fetch_rows(local Stage* stage, global const uchar* a, const Origin* origins,
                       index_t word, uint zero, const Params* p) {
  const uint flip = p->a_flip * EACH_BYTE;
  const index_t k = 4 * word + LOCAL_ID % 4 * 16;
#define OWN_CHUNK(r) (stage->a + shuffled(FETCHED_ROW(r), LOCAL_ID % 4))
  if (k >= (index_t)p->depth) {
    FOR_ROWS { *OWN_CHUNK(r) = flip; }
  } else if (p->channels.value % 16 == 0) {
    const Term term = term_at(k, p);
    FOR_ROWS {
      const index_t at = place_of_term(origins[r], term, p);
      if (at < 0) *OWN_CHUNK(r) = zero * EACH_BYTE ^ flip;
      if (at >= 0) start_copy(OWN_CHUNK(r), a + at, true);
    }
  } else {
    uint words[4][ITEM_ROWS];
    FOR(i, 4) read_words(words[i], a, origins, k + 4 * i, zero, p);
    FOR_ROWS { *OWN_CHUNK(r) = (uint4)(words[0][r], words[1][r], words[2][r], words[3][r]) ^ flip; }
  }
}

// `b` is the item's chunk of the first line, or null past the last panel.
INLINE void fetch_columns(local Stage* stage, global const int* b, index_t word, index_t words) {
  FOR(turn, STEP_WORDS * LINE_CHUNKS / GROUP_SIZE) {
    const int line = (LOCAL_ID + turn * GROUP_SIZE) / LINE_CHUNKS;
    start_copy(&stage->b[line][LOCAL_ID % LINE_CHUNKS], b + (word + line) * INTEGER_PANEL,
               b != 0 && word + line < words);
  }
}

typedef struct {
  int4 products[2][BLOCKS][4];
  int4 rows[2];  // The sum of each row's terms.
} Sums;

// 32 terms: the first or the second half of a stage.
INLINE void multiply(Sums* sums, local const Stage* stage, const int k, index_t columns,
                     const Params* p) {
  uint4 a[2];
  FOR(i, 2) {
    a[i] = load_parts(stage->a + shuffled(WARP_TOP + 16 * i + LANE % 16, 2 * k + LANE / 16)) ^
           p->a_flip * EACH_BYTE;
    if (p->has_b_zero) sums->rows[i] = add_byte_matrix_product(a[i], EACH_BYTE, sums->rows[i]);
  }
  FOR(block, BLOCKS) {
    if (32 * block >= columns) continue;
    const uint4 low = stage->b[8 * k + LANE % 4][8 * block + LANE / 4];
    const uint4 high = stage->b[8 * k + 4 + LANE % 4][8 * block + LANE / 4];
    const uint2 b[4] = {(uint2)(low.x, high.x), (uint2)(low.y, high.y), (uint2)(low.z, high.z),
                        (uint2)(low.w, high.w)};
    FOR(i, 2) FOR(j, 4) {
      sums->products[i][block][j] =
          add_byte_matrix_product(a[i], b[j], sums->products[i][block][j]);
    }
  }
}

KERNEL integer_product(PRODUCT_BUFFERS, Params params, long first_group) {
  local Stage ring[STAGES];
  const Params* const p = &params;
  if (p->rows == 0) return;
  const Block tile = block_of(GROUP_ID, p);
  const uint a_zero = x_zero[tile.job * (index_t)p->a_zero_job] ^ p->a_flip;
  const index_t words = (p->depth + 3) / 4, columns = (index_t)p->columns - tile.left;
  x += tile.job * (index_t)p->a_job + tile.matrix * (index_t)p->a_matrix;
  b = start_of_columns(b, tile, tile.left + LOCAL_ID % LINE_CHUNKS * 4, p);
  Origin origins[ITEM_ROWS];
  FOR_ROWS origins[r] = origin_of(MIN(tile.top + FETCHED_ROW(r), (index_t)p->rows - 1), p);

  Sums sums;
  FOR(i, 2) sums.rows[i] = 0;
  FOR(i, 2) FOR(block, BLOCKS) FOR(j, 4) sums.products[i][block][j] = 0;
  int filled = 0;  // The stage that is filled next. The one after it is multiplied meanwhile.
  NO_UNROLL for (index_t word = 0; word < words + (STAGES - 1) * STEP_WORDS; word += STEP_WORDS) {
    await_copies(STAGES - 2);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (word < words) {
      fetch_columns(ring + filled, b, word, words);
      fetch_rows(ring + filled, x, origins, word, a_zero, p);
    }
    close_copies();
    filled = filled + 1 == STAGES ? 0 : filled + 1;
    const index_t oldest = word - (STAGES - 1) * STEP_WORDS;
    FOR(k, 2) {
      if (oldest >= 0 && oldest + 8 * k < words) multiply(&sums, ring + filled, k, columns, p);
    }
  }

  residual += tile.job * (index_t)p->store.residual_job_stride;
  y += tile.job * (index_t)p->y_job;
  FOR(block, BLOCKS) {
    const index_t left = tile.left + 32 * block + LANE % 4 * LANES;
    if (left >= (index_t)p->columns) continue;
    const int count = MIN(LANES, (index_t)p->columns - left);
    const Columns c = columns_of(TERMS, column_sums, b_zero, tile, left, count, a_zero, p);
    FOR_ROWS {
      const index_t row = tile.top + WARP_TOP + 8 * r + LANE / 4;
      if (row >= (index_t)p->rows) continue;
      const int4* const s = sums.products[r / 2][block];
      const intv own = r % 2
                           ? (intv)(s[0].z, s[1].z, s[2].z, s[3].z, s[0].w, s[1].w, s[2].w, s[3].w)
                           : (intv)(s[0].x, s[1].x, s[2].x, s[3].x, s[0].y, s[1].y, s[2].y, s[3].y);
      const int of_row = r % 2 ? sums.rows[r / 2].z : sums.rows[r / 2].x;
      const index_t at = tile.matrix * (index_t)p->y_matrix + row * (index_t)p->y_row + left;
      store_sums(own + c.offset - c.zero * of_row, c.rescaling, residual + at, y + at, count,
                 &p->store);
    }
  }
}
