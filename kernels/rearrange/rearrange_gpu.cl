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
#define IN_FLIGHT 8
#if NVIDIA  // PoCL miscompiles such a loop after a barrier.
#define UNROLL_BY_4 _Pragma("unroll 4")
#else
#define UNROLL_BY_4 NO_UNROLL
#endif
#define OFFSET_OF(run) ((index_t)((run) >> RUN_PLACE_BITS))
#define PLACE_OF(run) ((uint)(run) & ((1 << RUN_PLACE_BITS) - 1))

// The items stand in rows as long as a run, so that each finds its place only once.
typedef struct {
  int along, run, rows;
} Seat;

INLINE Seat seat_of(Divisor width) {
  index_t run = LOCAL_ID;
  const int along = peel(&run, width), rows = quotient(GROUP_SIZE, width);
  const Seat seat = {run < rows ? along : INT_MAX, run, rows};
  return seat;
}

// All loads come before the first store, so that they wait for memory together. Those past the end
// store to a spare word, since NVIDIA's compiler looks up the tile's address for each guarded
// store.
#define COPY_WORDS(first, end, step, load, place)                              \
  NO_UNROLL for (int next = first; next < (end); next += IN_FLIGHT * (step)) { \
    word_t words[IN_FLIGHT];                                                   \
    uint places[IN_FLIGHT];                                                    \
    UNROLL for (int k = 0, i = next; k < IN_FLIGHT; ++k, i += step) {          \
      words[k] = 0, places[k] = TILE_WORDS + 1;                                \
      if (i < (end)) words[k] = load, places[k] = place;                       \
    }                                                                          \
    UNROLL for (int k = 0; k < IN_FLIGHT; ++k) tile[places[k]] = words[k];     \
  }

INLINE void read_tile(local word_t* tile, global const x_t* x, global const long* runs,
                      index_t corner, const RearrangeParams* p) {
  const uint skew = (uindex_t)corner % PER_WORD;
  const int count = p->x_runs, length = p->x_words;
  global const word_t* const from = (global const word_t*)x + (uindex_t)corner / PER_WORD;
  if (PER_WORD > 1 && corner + (index_t)p->x_reach + 2 * PER_WORD > (index_t)p->x_count) {
    // The last word could pass the end of x.
    NO_UNROLL for (int i = LOCAL_ID; i < count * (int)p->x_length; i += GROUP_SIZE) {
      const int along = i % (int)p->x_length;
      const long run = runs[i / (int)p->x_length];
      ((local x_t*)tile)[skew + PLACE_OF(run) + along] = x[corner + OFFSET_OF(run) + along];
    }
  } else if (count == 1 || length >= 3 * GROUP_SIZE) {
    NO_UNROLL for (int r = 0; r < count; ++r) {
      const long run = r == 0 ? 0 : runs[r];
      global const word_t* const own = from + (uindex_t)(skew + OFFSET_OF(run)) / PER_WORD;
      COPY_WORDS(LOCAL_ID, length, GROUP_SIZE, own[i], (skew + PLACE_OF(run)) / PER_WORD + i)
    }
  } else {
    const Seat seat = seat_of(p->x_seats);
    NO_UNROLL for (uint along = seat.along; along < length; along += (int)p->x_seats.value) {
      COPY_WORDS(seat.run, count, seat.rows,
                 from[(uindex_t)(skew + OFFSET_OF(runs[i])) / PER_WORD + along],
                 (skew + PLACE_OF(runs[i])) / PER_WORD + along)
    }
  }
}

// Writes word `along` of a run. It starts `lead` elements into a word, unless it is `whole` words.
// `sources` are those of that word and of the one before it, were there no lead.
INLINE void write_word(global word_t* run, local const x_t* elements, sources_t before,
                       sources_t sources, int along, int lead, const bool whole, Corner corner,
                       const RearrangeParams* p) {
  if (!whole) sources = sources << 16 * lead | before >> 1 >> (16 * (PER_WORD - lead) - 1);
  x_t values[PER_WORD];
  word_t word = 0;
  UNROLL for (int e = 0; e < PER_WORD; ++e) {
    values[e] = elements[(ushort)(sources >> 16 * e)];
    word |= (word_t)values[e] << 8 * BYTES(X) * e;
  }
  const int at = along * PER_WORD - lead - corner.first_element;
  const int length = (int)p->y_length - corner.first_element;
  if (whole || (at >= 0 && at + PER_WORD <= length)) {
    run[along] = word;
    return;
  }
  UNROLL for (int e = 0; e < PER_WORD; ++e) {
    if (inside(at + e, length)) ((global x_t*)(run + along))[e] = values[e];
  }
}

INLINE void write_tile(global x_t* y, local const x_t* elements, global const long* runs,
                       global const sources_t* sources, const bool whole, Corner corner,
                       const RearrangeParams* p) {
  const uint skew = whole ? 0 : (uindex_t)corner.y % PER_WORD;
  global word_t* const to = (global word_t*)y + (uindex_t)corner.y / PER_WORD;
  const int count = p->y_runs, length = whole ? (int)p->y_length / PER_WORD : p->y_words;
  const int first = corner.first_element / PER_WORD;
  if (count == 1) {
    UNROLL_BY_4 for (int along = first + LOCAL_ID; along < length; along += GROUP_SIZE) {
      write_word(to, elements, whole ? 0 : sources[along], sources[along + 1], along, skew, whole,
                 corner, p);
    }
    return;
  }
  const Seat seat = seat_of(p->y_seats);
  NO_UNROLL for (uint along = (uint)first + seat.along; along < length;
                 along += (int)p->y_seats.value) {
    const sources_t before = whole ? 0 : sources[along], own = sources[along + 1];
    UNROLL_BY_4 for (int i = corner.first_run + seat.run; i < count; i += seat.rows) {
      const uindex_t start = skew + OFFSET_OF(runs[i]);
      write_word(to + start / PER_WORD, elements + PLACE_OF(runs[i]), before, own, along,
                 whole ? 0 : start % PER_WORD, whole, corner, p);
    }
  }
}

KERNEL rearrange(global const x_t* restrict x, global const long* restrict runs,
                 global const sources_t* restrict sources, global x_t* restrict y,
                 RearrangeParams p, long first_group) {
  local word_t tile[TILE_WORDS + 2];
  const Corner corner = corner_of(GROUP_ID, &p);
  read_tile(tile, x, runs, corner.x, &p);
  if (LOCAL_ID == 0) tile[TILE_WORDS] = (word_t)(p.fill * (ULONG_MAX / MOST(X)));
  barrier(CLK_LOCAL_MEM_FENCE);

  local const x_t* const elements = (local const x_t*)tile + (uindex_t)corner.x % PER_WORD;
  const uint loose = (uint)corner.y | corner.first_element | (uint)p.y_loose;
  runs += (int)p.x_runs;
  if (loose % PER_WORD == 0) write_tile(y, elements, runs, sources, true, corner, &p);
  if (loose % PER_WORD != 0) write_tile(y, elements, runs, sources, false, corner, &p);
}
