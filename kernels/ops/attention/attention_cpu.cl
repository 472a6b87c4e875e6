// Attention on a CPU. An item takes a block of queries, side by side in the lanes of a few vectors,
// so the softmax needs no sum across lanes.
#define LANES 16
#include "kernels/ops/attention/running_softmax.cl"

#define VECTORS (ATTENTION_QUERIES / LANES)
#define TILE_ROWS 4
#define PITCH (ATTENTION_DEPTH + LANES)

// One number for each query.
typedef union {
  floatv lanes[VECTORS];
  float each[ATTENTION_QUERIES];
} Line;

// sums[r] += Σi a[r * row_step + i * term_step] * b[i], for TILE_ROWS rows and `vectors` from
// `first`.
INLINE void add_tile(Line* sums, const float* a, const int row_step, const int term_step,
                     const Line* b, int terms, int first, const int vectors) {
  floatv tile[TILE_ROWS][VECTORS];
#define FOR_TILE                             \
  UNROLL for (int r = 0; r < TILE_ROWS; ++r) \
      UNROLL for (int j = 0; j < VECTORS; ++j) if (j < vectors)
  FOR_TILE tile[r][j] = sums[r].lanes[first + j];
  NO_UNROLL for (long i = 0; i < terms; ++i) {
    FOR_TILE tile[r][j] = MAD(a[r * row_step + i * term_step], b[i].lanes[first + j], tile[r][j]);
  }
  FOR_TILE sums[r].lanes[first + j] = tile[r][j];
}

// It may compute a few rows more than `rows`.
INLINE void add_products(Line* sums, int rows, const float* a, const int row_step,
                         const int term_step, const Line* b, int terms, int vectors) {
  NO_UNROLL for (int r = 0; r < rows; r += TILE_ROWS, a += TILE_ROWS * row_step) {
    int j = 0;
#ifdef __AVX512F__  // Others have too few registers for more than one vector.
    if (vectors == 4) add_tile(sums + r, a, row_step, term_step, b, terms, 0, j = 4);
    if (vectors & 2) add_tile(sums + r, a, row_step, term_step, b, terms, 0, j = 2);
#endif
    NO_UNROLL for (; j < vectors; ++j) add_tile(sums + r, a, row_step, term_step, b, terms, j, 1);
  }
}

// Rows of k or v as numbers, with zeros up to whole tiles.
static void stage_rows(float* stage, global const x_t* from, int rows, int length, index_t row_step,
                       index_t step) {
  NO_UNROLL for (int r = 0; r < (rows + TILE_ROWS - 1) / TILE_ROWS * TILE_ROWS; ++r) {
    float* const to = stage + r * PITCH;
    int i = 0;
    NO_UNROLL for (; r < rows && step == 1 && i + LANES <= length; i += LANES) {
      vstore16(DECODE(X, 16, vload16(0, from + r * row_step + i)), 0, to + i);
    }
    NO_UNROLL for (; i < length; ++i) to[i] =
        r < rows ? DECODE(X, 1, from[r * row_step + i * step]) : 0;
    vstore4((float4)0, 0, to + length);
  }
}

// One column of q or of the mask. Lanes past the last query repeat it.
static void read_line(Line* line, global const x_t* from, int count, int vectors, index_t step) {
  NO_UNROLL for (int j = 0; j < vectors; ++j) {
    x_t bits[LANES];
    UNROLL for (int i = 0; i < LANES; ++i) bits[i] = from[MIN(j * LANES + i, count - 1) * step];
    line->lanes[j] = DECODE(X, 16, vload16(0, bits));
  }
}

#define FOR_LINE NO_UNROLL for (int j = 0; j < vectors; ++j)

KERNEL attention(ATTENTION_BUFFERS, AttentionParams p, long first_group) {
  if (p.queries == 0) return;
  index_t head = GROUP_ID;
  const index_t top = peel(&head, p.query_blocks) * ATTENTION_QUERIES;
  GO_TO_HEAD(head)
  const int count = MIN(ATTENTION_QUERIES, p.queries - top), vectors = (count + LANES - 1) / LANES;
  const int depth = p.depth, width = p.width;

  Line queries[ATTENTION_DEPTH], scores[ATTENTION_KEYS], sums[ATTENTION_WIDTH], highest, weights;
  float stage[ATTENTION_KEYS * PITCH] __attribute__((aligned(64)));
  for (int d = 0; d < depth; ++d) {
    read_line(queries + d, q + top * p.row.q + d * p.column.q, count, vectors, p.row.q);
  }
  FOR_LINE highest.lanes[j] = -INFINITY, weights.lanes[j] = 0;
  for (int e = 0; e < (width + TILE_ROWS - 1) / TILE_ROWS * TILE_ROWS; ++e)
    FOR_LINE sums[e].lanes[j] = 0;

  for (index_t first = 0; first < p.keys; first += ATTENTION_KEYS) {
    const int keys = MIN(ATTENTION_KEYS, p.keys - first);
    for (int n = 0; n < ATTENTION_KEYS; ++n) FOR_LINE scores[n].lanes[j] = 0;
    stage_rows(stage, k + first * p.row.k, keys, depth, p.row.k, p.column.k);
    add_products(scores, keys, stage, PITCH, 1, queries, depth, vectors);

    const Line before = highest;
    for (int n = 0; n < keys; ++n) {
      const index_t at = mask_start + top * p.row.mask + (first + n) * p.column.mask;
      const bool differs = p.has_mask && p.row.mask != 0;
      const float common = p.has_mask ? DECODE(X, 1, mask[at]) : 0;
      Line added;
      if (differs) read_line(&added, mask + at, count, vectors, p.row.mask);
      FOR_LINE {
        const floatv score =
            scores[n].lanes[j] * p.scale + (differs ? added.lanes[j] : (floatv)common);
        scores[n].lanes[j] = score;
        highest.lanes[j] = score > highest.lanes[j] ? score : highest.lanes[j];
      }
    }
    FOR_LINE {
      const floatv fading = weight_of(before.lanes[j], highest.lanes[j]);
      floatv total = 0;
      for (int n = 0; n < keys; ++n) {
        total += scores[n].lanes[j] = weight_of(scores[n].lanes[j], highest.lanes[j]);
      }
      weights.lanes[j] = MAD(weights.lanes[j], fading, total);
      for (int e = 0; e < width; ++e) sums[e].lanes[j] *= fading;
    }
    stage_rows(stage, v + first * p.row.v, keys, width, p.row.v, p.column.v);
    add_products(sums, width, stage, 1, PITCH, scores, keys, vectors);
  }

  FOR_LINE for (int e = 0; e < width; ++e) {
    x_t bits[LANES];
    vstore16(result_of(sums[e].lanes[j], weights.lanes[j], p.clear_nans), 0, bits);
    NO_UNROLL for (int i = 0; i < MIN(LANES, count - j * LANES); ++i) {
      y[(top + j * LANES + i) * p.row.y + e] = bits[i];
    }
  }
}
