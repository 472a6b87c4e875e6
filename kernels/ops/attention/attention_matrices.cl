// Attention on NVIDIA's matrix units, for 16-bit floats. attention_gpu.cl is its portable twin.
// Each of four warps takes 16 queries, and their scores become weights without leaving the
// registers.
//
// An item has two queries. In each float4, the first two lanes belong to one and the rest to the
// other.
#define LANES 4
#include "kernels/common/addresses.cl"
#include "kernels/common/local_copies.cl"
#include "kernels/common/matrix_units.cl"
#include "kernels/ops/attention/running_softmax.cl"

#define PARTS (HEAD / 16)
#define KEY_PARTS (ATTENTION_KEYS / 16)
// In chunks of 8 elements. The odd one spreads a column over the banks.
#define PITCH (HEAD / 8 + 1)
#define LANE (LOCAL_ID % WARP)

// 64 rows from `top` on, with zeros past their number and their length.
INLINE void copy_rows(local uint4* to, global const x_t* from, index_t top, index_t rows,
                      int length, index_t row_step, index_t step, bool in_chunks) {
  if (in_chunks) {
    UNROLL for (int turn = 0; turn < HEAD / 16; ++turn) {
      const int own = LOCAL_ID + turn * GROUP_SIZE, r = own / (HEAD / 8), c = own % (HEAD / 8);
      start_copy(to + r * PITCH + c, from + ((top + r) * row_step + 8 * c),
                 (top + r < rows) & (8 * c < length));
    }
  } else {
    for (int own = LOCAL_ID; own < 64 * HEAD; own += GROUP_SIZE) {
      const int r = own / HEAD, c = own % HEAD;
      ((local x_t*)(to + r * PITCH))[c] =
          top + r < rows && c < length ? from[(top + r) * row_step + c * step] : 0;
    }
  }
  close_copies();
}

// The value of another of the four items that share two queries.
INLINE float2 from_neighbour(float2 v, const int distance) {
  asm volatile("shfl.sync.bfly.b32 %0, %0, %2, 31, -1; shfl.sync.bfly.b32 %1, %1, %2, 31, -1;"
               : "+f"(v.x), "+f"(v.y)
               : "r"(distance));
  return v;
}

KERNEL attention(ATTENTION_BUFFERS, AttentionParams p, long first_group) {
  local uint4 key_rows[ATTENTION_KEYS * PITCH], value_rows[ATTENTION_KEYS * PITCH];
  if (p.queries == 0) return;
  index_t head = GROUP_ID;
  const index_t top = peel(&head, p.query_blocks) * ATTENTION_QUERIES;
  GO_TO_HEAD(head)
  const index_t queries = p.queries, keys = p.keys, warp_top = top + LOCAL_ID / WARP * 16;
  const index_t own = warp_top + LANE / 4;  // The other is 8 further.
  const index_t first_mask = mask_start + MIN(own, queries - 1) * (index_t)p.row.mask;
  const index_t second_mask = mask_start + MIN(own + 8, queries - 1) * (index_t)p.row.mask;
  const bool idle = warp_top >= queries;

  copy_rows(value_rows, q, top, queries, p.depth, p.row.q, p.column.q, p.in_chunks);
  copy_rows(key_rows, k, 0, keys, p.depth, p.row.k, p.column.k, p.in_chunks);
  await_copies(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  uint4 query[PARTS];
  float4 sums[2 * PARTS], weights = 0;
  UNROLL for (int d = 0; d < PARTS; ++d) {
    query[d] =
        load_parts(value_rows + (LOCAL_ID / WARP * 16 + LANE % 16) * PITCH + 2 * d + LANE / 16);
    sums[2 * d] = sums[2 * d + 1] = 0;
  }
  float2 highest = -INFINITY;

  for (index_t first = 0; first < keys; first += ATTENTION_KEYS) {
    await_copies(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    copy_rows(value_rows, v, first, keys, p.width, p.row.v, p.column.v, p.in_chunks);
#define FOR_KEY_PARTS(n) \
  UNROLL for (int n = 0; n < KEY_PARTS; ++n) if (!idle && first + 16 * n < keys)
    float4 scores[2 * KEY_PARTS];
    const float2 before = highest;
    FOR_KEY_PARTS(n) {
      scores[2 * n] = scores[2 * n + 1] = 0;
      UNROLL for (int d = 0; d < PARTS; ++d) {
        const uint4 b = load_parts(key_rows + (16 * n + LANE / 16 * 8 + LANE % 8) * PITCH + 2 * d +
                                   LANE / 8 % 2);
        scores[2 * n] = add_matrix_product(query[d], b.lo, scores[2 * n]);
        scores[2 * n + 1] = add_matrix_product(query[d], b.hi, scores[2 * n + 1]);
      }
    }
    FOR_KEY_PARTS(n) UNROLL for (int j = 2 * n; j < 2 * n + 2; ++j) {
      const index_t key = first + 8 * j + LANE % 4 * 2;
      float4 s = scores[j] * p.scale;
      if (p.mask_in_pairs) {
        const index_t at = MIN(key, keys - 2);
        s += (float4)(READ_FLOATS(2, mask + (first_mask + at), true),
                      READ_FLOATS(2, mask + (second_mask + at), true));
      } else if (p.has_mask) {
#define MASK_AT(row, e) DECODE(X, 1, mask[row + MIN(key + e, keys - 1) * (index_t)p.column.mask])
        s += (float4)(MASK_AT(first_mask, 0), MASK_AT(first_mask, 1), MASK_AT(second_mask, 0),
                      MASK_AT(second_mask, 1));
      }
      if (key >= keys) s.even = -INFINITY;
      if (key + 1 >= keys) s.odd = -INFINITY;
      highest = fmax(highest, fmax(s.even, s.odd));
      scores[j] = s;
    }
    highest = fmax(highest, from_neighbour(highest, 1));
    highest = fmax(highest, from_neighbour(highest, 2));
    const float4 fading = weight_of(before.xxyy, highest.xxyy);
    weights *= fading;
    UNROLL for (int d = 0; d < 2 * PARTS; ++d) sums[d] *= fading;

    await_copies(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (first + ATTENTION_KEYS < keys) {
      copy_rows(key_rows, k, first + ATTENTION_KEYS, keys, p.depth, p.row.k, p.column.k,
                p.in_chunks);
    }
    FOR_KEY_PARTS(n) {
      const float4 left = weight_of(scores[2 * n], highest.xxyy);
      const float4 right = weight_of(scores[2 * n + 1], highest.xxyy);
      weights += left + right;
      // What rounding takes from the weights is multiplied too, or results would be off by 2 ulp.
      const uint4 a = (uint4)(words_of_4(left), words_of_4(right));
      const uint4 rest =
          (uint4)(words_of_4(left - floats_of_4(a.lo)), words_of_4(right - floats_of_4(a.hi)));
      UNROLL for (int d = 0; d < PARTS; ++d) {
        const uint4 b =
            load_transposed_parts(value_rows + (16 * n + LANE % 16) * PITCH + 2 * d + LANE / 16);
        sums[2 * d] = add_matrix_product(a, b.lo, add_matrix_product(rest, b.lo, sums[2 * d]));
        sums[2 * d + 1] =
            add_matrix_product(a, b.hi, add_matrix_product(rest, b.hi, sums[2 * d + 1]));
      }
    }
  }

  float2 total = weights.even + weights.odd;
  total += from_neighbour(total, 1);
  total += from_neighbour(total, 2);
  UNROLL for (int d = 0; d < 2 * PARTS; ++d) {
    const ushort4 bits = result_of(sums[d], total.xxyy, p.clear_nans);
    const int column = 8 * d + LANE % 4 * 2;
    UNROLL for (int i = 0; i < 2; ++i) {
      if (own + 8 * i >= queries || column >= p.width) continue;
      global x_t* const to = y + ((own + 8 * i) * (index_t)p.row.y + column);
      const ushort2 pair = i == 0 ? bits.lo : bits.hi;
      if (p.in_chunks) {
        STORE_ALIGNED(ushort, 2, pair, to);
        continue;
      }
      to[0] = pair.x;
      if (column + 1 < p.width) to[1] = pair.y;
    }
  }
}
