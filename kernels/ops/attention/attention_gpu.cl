// Attention on a GPU. A group of SIDE x SIDE items takes 4 * SIDE queries. An item holds four of
// them, with every SIDE-th key of a block and every SIDE-th column of the result.
#define LANES 4
#include "kernels/ops/attention/running_softmax.cl"

#define QUERIES (4 * SIDE)
#define OWN_KEYS (ATTENTION_KEYS / SIDE)
#define OWN_COLUMNS (ATTENTION_WIDTH / SIDE)
#define PART 16  // Of the depth, or of a block's keys, in local memory at once.
// The odd ones spread a column over the banks.
#define Q_PITCH (SIDE + 1)
#define K_PITCH (ATTENTION_KEYS + 1)
#define K_START (4 * PART * Q_PITCH)

#define FOR_SHARE(i, count) for (int i = LOCAL_ID; i < (count); i += GROUP_SIZE)

INLINE float element_or_zero(global const x_t* from, index_t row, index_t rows, long row_step,
                             int column, long columns, long step) {
  if (row >= rows || column >= columns) return 0;
  return DECODE(X, 1, from[row * (index_t)row_step + column * (index_t)step]);
}

KERNEL attention(ATTENTION_BUFFERS, AttentionParams p, long first_group) {
  local float4 block[ATTENTION_KEYS * Q_PITCH];
  local float4 parts[MAX(K_START + PART * K_PITCH, PART * ATTENTION_WIDTH) / 4];
  local float* const numbers = (local float*)parts;
  if (p.queries == 0) return;
  index_t head = GROUP_ID;
  const index_t top = peel(&head, p.query_blocks) * QUERIES;
  GO_TO_HEAD(head)
  const int down = LOCAL_ID / SIDE, across = LOCAL_ID % SIDE;
  const index_t queries = p.queries, keys = p.keys, own = top + 4 * down;

  float4 highest = -INFINITY, weights = 0, sums[OWN_COLUMNS];
  UNROLL for (int j = 0; j < OWN_COLUMNS; ++j) sums[j] = 0;

  for (index_t first = 0; first < keys; first += ATTENTION_KEYS) {
    float4 scores[OWN_KEYS];
    UNROLL for (int j = 0; j < OWN_KEYS; ++j) scores[j] = 0;
    for (int d = 0; d < p.depth; d += PART) {
      FOR_SHARE(i, QUERIES * PART) {
        numbers[i % PART * 4 * Q_PITCH + i / PART] =
            element_or_zero(q, top + i / PART, queries, p.row.q, d + i % PART, p.depth, p.column.q);
      }
      FOR_SHARE(i, ATTENTION_KEYS * PART) {
        numbers[K_START + i % PART * K_PITCH + i / PART] =
            element_or_zero(k, first + i / PART, keys, p.row.k, d + i % PART, p.depth, p.column.k);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      for (int i = 0; i < PART; ++i) {
        UNROLL for (int j = 0; j < OWN_KEYS; ++j) {
          scores[j] = MAD(numbers[K_START + i * K_PITCH + j * SIDE + across],
                          parts[i * Q_PITCH + down], scores[j]);
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }

    UNROLL for (int j = 0; j < OWN_KEYS; ++j) {
      const index_t key = first + j * SIDE + across;
      float added[4] = {0, 0, 0, 0};
      UNROLL for (int i = 0; i < 4; ++i) {
        if (!p.has_mask || key >= keys || own + i >= queries) continue;
        added[i] = DECODE(
            X, 1,
            mask[mask_start + (own + i) * (index_t)p.row.mask + key * (index_t)p.column.mask]);
      }
      scores[j] = key < keys ? scores[j] * p.scale + vload4(0, added) : (float4)(-INFINITY);
      block[(j * SIDE + across) * Q_PITCH + down] = scores[j];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const float4 before = highest;
    for (int n = 0; n < ATTENTION_KEYS; ++n) highest = fmax(highest, block[n * Q_PITCH + down]);
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (int j = 0; j < OWN_KEYS; ++j) {
      block[(j * SIDE + across) * Q_PITCH + down] = weight_of(scores[j], highest);
    }
    const float4 fading = weight_of(before, highest);
    UNROLL for (int j = 0; j < OWN_COLUMNS; ++j) sums[j] *= fading;

    float4 total = 0;
    for (int n = 0; n < ATTENTION_KEYS; n += PART) {
      FOR_SHARE(i, PART * ATTENTION_WIDTH) {
        numbers[i] = element_or_zero(v, first + n + i / ATTENTION_WIDTH, keys, p.row.v,
                                     i % ATTENTION_WIDTH, p.width, p.column.v);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      for (int i = 0; i < PART; ++i) {
        const float4 weight = block[(n + i) * Q_PITCH + down];
        total += weight;
        UNROLL for (int j = 0; j < OWN_COLUMNS; ++j) {
          if (j * SIDE < p.width)
            sums[j] = MAD(numbers[i * ATTENTION_WIDTH + j * SIDE + across], weight, sums[j]);
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    weights = MAD(weights, fading, total);
  }

  UNROLL for (int j = 0; j < OWN_COLUMNS; ++j) {
    const int column = j * SIDE + across;
    x_t bits[4];
    vstore4(result_of(sums[j], weights, p.clear_nans), 0, bits);
    UNROLL for (int i = 0; i < 4; ++i) {
      if (own + i < queries && column < p.width) y[(own + i) * (index_t)p.row.y + column] = bits[i];
    }
  }
}
