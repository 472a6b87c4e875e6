// Attention on any GPU. A group of SIDE x SIDE items takes 4 * SIDE queries. An item holds four of
// them, with a few neighbouring keys of a block and a few neighbouring columns of the result.
#define LANES 4
#include "kernels/common/item_grid.cl"
#include "kernels/ops/attention/running_softmax.cl"

#define QUERIES (4 * SIDE)
#define OWN_KEYS (ATTENTION_KEYS / SIDE)
#define OWN_COLUMNS (HEAD / SIDE)
#define PART 32  // Of the depth, or of a block's keys, in local memory at once.
// In vectors. The odd ones spread a column over the banks.
#define Q_PITCH (SIDE + 1)
#define K_PITCH (ATTENTION_KEYS / 4 + 1)
#define WEIGHTS_SIZE (ATTENTION_KEYS * Q_PITCH)

#define FOR_SHARE(i, count) \
  UNROLL for (int turn = 0, i = LOCAL_ID; turn < (count) / GROUP_SIZE; ++turn, i += GROUP_SIZE)

// Four elements from `column` on, with zeros past the rows and the columns.
INLINE float4 read_four(global const x_t* from, index_t row, index_t rows, long row_step,
                        int column, long columns, long step, bool in_chunks) {
  if (row >= rows || column >= columns) return 0;
  from += row * (index_t)row_step;
  if (in_chunks) return DECODE(X, 4, LOAD_ALIGNED(STORED(X), 4, from + column));
  x_t bits[4];
  UNROLL for (int i = 0; i < 4; ++i) {
    bits[i] = column + i < columns ? from[(column + i) * (index_t)step] : 0;
  }
  return DECODE(X, 4, vload4(0, bits));
}

// A part of the depth of some rows of q or k, with the rows side by side.
#define TURN_ROWS(to, pitch, from, top, count, rows)                                            \
  FOR_SHARE(i, (count)*PART / 4) {                                                              \
    const int r = i / 2 % (count), c = (i / (2 * (count)) * 2 + i % 2) * 4;                     \
    const float4 four =                                                                         \
        read_four(from, top + r, rows, p.row.from, d + c, p.depth, p.column.from, p.in_chunks); \
    local float* const place = (local float*)(to + c * pitch) + r;                              \
    place[0] = four.x, place[4 * pitch] = four.y;                                               \
    place[8 * pitch] = four.z, place[12 * pitch] = four.w;                                      \
  }

KERNEL attention(ATTENTION_BUFFERS, AttentionParams p, long first_group) {
  // The scores need parts of q and k. Then the weights and parts of v take their place.
  local float4 room[MAX(PART * (Q_PITCH + K_PITCH), WEIGHTS_SIZE + 16 * HEAD / 4)];
  local float4 peaks[SIDE * SIDE];
  local float4* const key_part = room + PART * Q_PITCH;
  local float4* const value_part = room + WEIGHTS_SIZE;
  if (p.queries == 0) return;
  index_t head = GROUP_ID;
  const index_t top = peel(&head, p.query_blocks) * QUERIES;
  GO_TO_HEAD(head)
  const int down = item_down(SIDE), across = item_across(SIDE);
  const index_t queries = p.queries, keys = p.keys, own = top + 4 * down;
  const bool idle = own >= queries;

  float4 highest = -INFINITY, weights = 0, sums[OWN_COLUMNS];
  UNROLL for (int j = 0; j < OWN_COLUMNS; ++j) sums[j] = 0;

  for (index_t first = 0; first < keys; first += ATTENTION_KEYS) {
    float4 scores[OWN_KEYS];
    UNROLL for (int j = 0; j < OWN_KEYS; ++j) scores[j] = 0;
    for (int d = 0; d < p.depth; d += PART) {
      TURN_ROWS(room, Q_PITCH, q, top, QUERIES, queries)
      TURN_ROWS(key_part, K_PITCH, k, first, ATTENTION_KEYS, keys)
      barrier(CLK_LOCAL_MEM_FENCE);
      _Pragma("unroll 8") for (int i = 0; i < (idle ? 0 : PART); ++i) {
        const float4 query = room[i * Q_PITCH + down];
        UNROLL for (int j = 0; j < OWN_KEYS; j += 4) {
          const float4 key = key_part[i * K_PITCH + (across * OWN_KEYS + j) / 4];
          scores[j] = MAD(key.x, query, scores[j]),
          scores[j + 1] = MAD(key.y, query, scores[j + 1]);
          scores[j + 2] = MAD(key.z, query, scores[j + 2]),
                     scores[j + 3] = MAD(key.w, query, scores[j + 3]);
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }

    float4 peak = highest;
    UNROLL for (int j = 0; j < OWN_KEYS; ++j) {
      const index_t key = first + across * OWN_KEYS + j;
      float added[4] = {0, 0, 0, 0};
      UNROLL for (int i = 0; i < 4; ++i) {
        if (!p.has_mask || key >= keys || own + i >= queries) continue;
        added[i] = DECODE(
            X, 1,
            mask[mask_start + (own + i) * (index_t)p.row.mask + key * (index_t)p.column.mask]);
      }
      scores[j] = key < keys ? scores[j] * p.scale + vload4(0, added) : (float4)(-INFINITY);
      peak = fmax(peak, scores[j]);
    }
    peaks[down * SIDE + across] = peak;
    barrier(CLK_LOCAL_MEM_FENCE);
    const float4 before = highest;
    UNROLL for (int n = 0; n < SIDE; ++n) highest = fmax(highest, peaks[down * SIDE + n]);
    UNROLL for (int j = 0; j < OWN_KEYS; ++j) {
      room[(across * OWN_KEYS + j) * Q_PITCH + down] = weight_of(scores[j], highest);
    }
    const float4 fading = weight_of(before, highest);
    UNROLL for (int j = 0; j < OWN_COLUMNS; ++j) sums[j] *= fading;

    float4 total = 0;
    for (int n = 0; n < ATTENTION_KEYS && first + n < keys; n += 16) {
      for (int i = LOCAL_ID; i < 16 * HEAD / 4; i += GROUP_SIZE) {
        value_part[i] = read_four(v, first + n + i / (HEAD / 4), keys, p.row.v, i % (HEAD / 4) * 4,
                                  p.width, p.column.v, p.in_chunks);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      _Pragma("unroll 8") for (int i = 0; i < (idle ? 0 : 16); ++i) {
        const float4 weight = room[(n + i) * Q_PITCH + down];
        total += weight;
        local const float2* const values =
            (local float2*)value_part + (i * HEAD + across * OWN_COLUMNS) / 2;
        UNROLL for (int j = 0; j < OWN_COLUMNS; j += 2) {
          sums[j] = MAD(values[j / 2].x, weight, sums[j]);
          sums[j + 1] = MAD(values[j / 2].y, weight, sums[j + 1]);
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    weights = MAD(weights, fading, total);
  }

  UNROLL for (int j = 0; j < OWN_COLUMNS; ++j) {
    const int column = across * OWN_COLUMNS + j;
    x_t bits[4];
    vstore4(result_of(sums[j], weights, p.clear_nans), 0, bits);
    UNROLL for (int i = 0; i < 4; ++i) {
      if (own + i < queries && column < p.width) y[(own + i) * (index_t)p.row.y + column] = bits[i];
    }
  }
}
