// A rearrangement on a GPU. A group passes one tile through local memory. It reads and writes whole
// aligned words, wherever the runs begin.

#include "kernels/rearrange/corner.cl"

#if BYTES(X) == 1
#define PER_WORD 4
typedef uint word_t;
typedef ulong sources_t;  // 16 bits for each element of a word.
#elif BYTES(X) == 2
#define PER_WORD 2
typedef uint word_t;
typedef uint sources_t;
#else
#define PER_WORD 1
typedef x_t word_t;
typedef ushort sources_t;
#endif

#define TILE_WORDS (REARRANGE_TILE_BYTES / (int)sizeof(word_t))
#define IN_FLIGHT 6
#define OFFSET_OF(run) ((index_t)((run) >> RUN_PLACE_BITS))
#define PLACE_OF(run) ((uint)(run) & ((1 << RUN_PLACE_BITS) - 1))

INLINE void read_tile(local word_t* tile, global const x_t* x, global const long* runs,
                      index_t corner, const RearrangeParams* p) {
  const uint skew = (uindex_t)corner % PER_WORD;
  if (PER_WORD > 1 && corner + (index_t)p->x_reach + 2 * PER_WORD > (index_t)p->x_count) {
    // The last word could pass the end of x.
    NO_UNROLL for (int i = LOCAL_ID; i < (int)(p->x_runs * p->x_length); i += GROUP_SIZE) {
      const int along = i % (int)p->x_length;
      const long run = runs[i / (int)p->x_length];
      ((local x_t*)tile)[skew + PLACE_OF(run) + along] = x[corner + OFFSET_OF(run) + along];
    }
    return;
  }
  const int count = (int)p->x_runs * (int)p->x_words.value;
  NO_UNROLL for (int first = LOCAL_ID; first < count; first += IN_FLIGHT * GROUP_SIZE) {
    word_t words[IN_FLIGHT];
    uint places[IN_FLIGHT];
    UNROLL for (int k = 0; k < IN_FLIGHT; ++k) {
      index_t i = MIN(first + k * GROUP_SIZE, count - 1);
      const uint along = peel(&i, p->x_words);
      const long run = runs[i];
      words[k] = ((global const word_t*)x)[(uindex_t)(corner + OFFSET_OF(run)) / PER_WORD + along];
      places[k] = (skew + PLACE_OF(run)) / PER_WORD + along;
    }
    UNROLL for (int k = 0; k < IN_FLIGHT; ++k) {
      if (first + k * GROUP_SIZE < count) tile[places[k]] = words[k];
    }
  }
}

KERNEL rearrange(global const x_t* restrict x, global const long* restrict runs,
                 global const sources_t* restrict sources, global x_t* restrict y,
                 RearrangeParams p, long first_group) {
  local word_t tile[TILE_WORDS + 1];
  const Corner corner = corner_of(GROUP_ID, &p);
  read_tile(tile, x, runs, corner.x, &p);
  if (LOCAL_ID == 0) tile[TILE_WORDS] = (word_t)(p.fill * (ULONG_MAX / MOST(X)));
  barrier(CLK_LOCAL_MEM_FENCE);

  local const x_t* const elements = (local const x_t*)tile + (uindex_t)corner.x % PER_WORD;
  const int words = p.y_words.value, count = (int)p.y_runs * words;
  const int length = (int)p.y_length - corner.first_element;
  runs += (int)p.x_runs;
  _Pragma("unroll 2") for (int i = corner.first_run * words + LOCAL_ID; i < count;
                           i += GROUP_SIZE) {
    index_t number = i;
    const int along = peel(&number, p.y_words);
    const long run = runs[number];
    const index_t start = corner.y + OFFSET_OF(run);
    const int lead = (uindex_t)start % PER_WORD;
    sources_t from = sources[along + 1];
    if (lead != 0) from = from << 16 * lead | sources[along] >> 16 * (PER_WORD - lead);
    x_t values[PER_WORD];
    word_t word = 0;
    UNROLL for (int e = 0; e < PER_WORD; ++e) {
      values[e] = elements[PLACE_OF(run) + (ushort)(from >> 16 * e)];
      word |= (word_t)values[e] << 8 * BYTES(X) * e;
    }
    global x_t* const to = y + (start - lead + along * PER_WORD);
    const int at = along * PER_WORD - lead - corner.first_element;
    if (at >= 0 && at + PER_WORD <= length) {
      *(global word_t*)to = word;
    } else if (PER_WORD > 1) {
      UNROLL for (int e = 0; e < PER_WORD; ++e) {
        if (inside(at + e, length)) to[e] = values[e];
      }
    }
  }
}
