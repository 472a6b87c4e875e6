// On a CPU: vectors whose lanes come from scattered places that are known ahead. Such a vector is
// put together from pieces, each of them one load whose lanes are then permuted. That is several
// times as fast as the CPU's own gather.

#include "kernels/common/types.cl"

#if KIND(X) == DOUBLE
#define PIECE_NUMBER double
#elif INTEGER_SUMS
#define PIECE_NUMBER int
#else
#define PIECE_NUMBER float
#endif

typedef VEC(PIECE_NUMBER, LANES) numberv;
typedef VEC(char, LANES) choicev;
typedef VEC(long, LANES) placev;

#define NOWHERE (-1)

typedef struct {
  choicev choices;  // The lane of the load that each lane takes, or NOWHERE.
  index_t start;
} Piece;

INLINE VEC(int, LANES) lane_numbers(void) {
  const int numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return LOAD(LANES, numbers);
}

// Whether a piece is its whole load, as it lies.
INLINE bool is_in_order(choicev choices) {
#if LANES == 16
  return as_ulong2(choices).x == 0x0706050403020100 && as_ulong2(choices).y == 0x0f0e0d0c0b0a0908;
#else
  return as_ulong(choices) == 0x0706050403020100;
#endif
}

// Gives how many it wrote: at most LANES, and none if all sources are NOWHERE.
static __attribute__((noinline)) int cut_into_pieces(const long* places, Piece* pieces) {
  placev sources = LOAD(LANES, places);
  // Without the bound, llvmpipe spends its whole allowance of loop turns here, and cuts later loops
  // short.
  NO_UNROLL for (int count = 0; count < LANES; ++count) {
    ulong lanes[LANES], least = ULONG_MAX;
    STORE(LANES, AS(ulong, LANES, sources), lanes);
    UNROLL for (int i = 0; i < LANES; ++i) least = MIN(least, lanes[i]);
    if (least == ULONG_MAX) return count;
    const placev within = sources - (long)least, taken = within >= 0 && within < LANES;
    pieces[count].choices = CONVERT(char, LANES, taken ? within : (placev)NOWHERE);
    pieces[count].start = least;
    sources = taken ? (placev)NOWHERE : sources;
  }
  return LANES;
}

#if BYTES(X) == 8
#define LANES_CHOSEN(choices) CONVERT(long, LANES, choices)
#else
#define LANES_CHOSEN(choices) CONVERT(int, LANES, choices)
#endif

// The lanes that a piece takes from its load. The others hold any of them.
INLINE numberv chosen_lanes(numberv loaded, choicev choices) {
#if BYTES(X) == 8
  return shuffle(loaded, AS(ulong, LANES, LANES_CHOSEN(choices)));
#elif X86 && defined(__clang__) && defined(__AVX512F__) && LANES == 16
  return AS(PIECE_NUMBER, 16, __builtin_ia32_permvarsi512(as_int16(loaded), LANES_CHOSEN(choices)));
#elif X86 && defined(__clang__) && defined(__AVX2__) && LANES == 8
  return AS(PIECE_NUMBER, 8, __builtin_ia32_permvarsi256(as_int8(loaded), LANES_CHOSEN(choices)));
#else
  return shuffle(loaded, AS(uint, LANES, LANES_CHOSEN(choices)));
#endif
}

// `others`, with those lanes.
INLINE numberv with_piece(numberv others, numberv loaded, choicev choices) {
  return LANES_CHOSEN(choices) < 0 ? others : chosen_lanes(loaded, choices);
}

static __attribute__((noinline)) void read_last(STORED(X) * lanes, global const STORED(X) * from,
                                                int count) {
  NO_UNROLL for (int i = 0; i < LANES; ++i) lanes[i] = from[MIN(i, count - 1)];
}

// LANES elements from `index` on. Those past the `count` of x repeat its last.
INLINE VEC(STORED(X), LANES) load_within(global const STORED(X) * x, index_t index, index_t count) {
  if (index + LANES <= count) return LOAD(LANES, x + index);
  STORED(X) lanes[LANES];
  read_last(lanes, x + index, count - index);
  return LOAD(LANES, lanes);
}

// The first `count` lanes, or all if there is `room` for so many that the item writes later.
INLINE void store_within(VEC(STORED(X), LANES) v, global STORED(X) * to, index_t count,
                         index_t room) {
  if (MAX(count, room) >= LANES) {
    STORE(LANES, v, to);
    return;
  }
  STORED(X) lanes[LANES];
  STORE(LANES, v, lanes);
  NO_UNROLL for (int i = 0; i < count; ++i) to[i] = lanes[i];
}
