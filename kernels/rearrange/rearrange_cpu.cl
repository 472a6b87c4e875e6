// A rearrangement on a CPU. An item takes several tiles, and while it moves one it asks the cache
// for the next.

#include "kernels/rearrange/corner.cl"

#define FOR_EACH_TILE(corner, next)                                                                \
  const index_t first = GROUP_ID * p.tiles_per_item, end = MIN(first + p.tiles_per_item, p.tiles); \
  Corner corner, next = corner_of(first, &p);                                                      \
  for (index_t tile = first; corner = next, next = corner_of(tile + 1, &p), tile < end; ++tile)

// A choice of 0x80 gives 0.
INLINE uchar16 chosen_bytes(uchar16 from, uchar16 choices) {
#if X86 && defined(__clang__) && defined(__SSSE3__)
  return as_uchar16(__builtin_ia32_pshufb128(as_char16(from), as_char16(choices)));
#else
  return as_char16(choices) < (char)0 ? (uchar16)0 : shuffle(from, choices);
#endif
}

// The same as a vector, for the bytes from `first` up to `end`.
INLINE void shuffle_slowly(global const uchar* from, global uchar* to, global const long* offsets,
                           global const uchar* choices, int pieces, int first, int end) {
  NO_UNROLL for (int i = first; i < end; ++i) {
    uchar byte = choices[i];
    NO_UNROLL for (int k = 0; k < pieces; ++k) {
      const uchar choice = choices[(k + 1) * SHUFFLED_BYTES + i];
      if (choice < SHUFFLED_BYTES) byte = from[offsets[k] + choice];
    }
    to[i] = byte;
  }
}

// A run's last vector overlaps the one before it.
INLINE void shuffle_tile(global const uchar* x, global uchar* y, global const long* offsets,
                         global const uchar16* choices, Corner corner, Corner next,
                         const int pieces, const RearrangeParams* p) {
  const int bytes = p->y_length * BYTES(X), vectors = p->y_words;
  const int width = MIN(bytes, SHUFFLED_BYTES), skipped = corner.first_element * BYTES(X);
  const bool tiny = width < SHUFFLED_BYTES || p->x_reach * BYTES(X) < SHUFFLED_BYTES;
  const index_t x_ahead = (next.x - corner.x) * BYTES(X), y_ahead = (next.y - corner.y) * BYTES(X);
  const int fast_from = tiny ? INT_MAX : skipped;
  x += corner.x * BYTES(X);
  offsets += corner.first_run * (1 + vectors * (1 + pieces));
  choices += corner.first_run * vectors * (1 + pieces);
  for (int run = corner.first_run; run < p->y_runs; ++run) {
    global uchar* const to = y + corner.y * BYTES(X) + *offsets++;
    NO_UNROLL for (int v = 0; v < vectors; ++v, offsets += 1 + pieces, choices += 1 + pieces) {
      const int at = MIN(v * SHUFFLED_BYTES, bytes - width);
      if (at < fast_from) {
        shuffle_slowly(x, to + at, offsets, (global const uchar*)choices, pieces,
                       MAX(skipped - at, 0), width);
        continue;
      }
      uchar16 all = choices[0];
      _Pragma("unroll 4") for (int k = 0; k < pieces; ++k) all |=
          chosen_bytes(vload16(0, x + offsets[k]), choices[k + 1]);
      vstore16(all, 0, to + at);
      fetch_ahead(x + offsets[pieces] + x_ahead, 1);
      fetch_ahead(to + at + y_ahead, 1);
    }
  }
}

// Each vector of y is put together from a few loads.
KERNEL shuffle_bytes(global const uchar* restrict x, global const long* restrict offsets,
                     global const uchar16* restrict choices, global uchar* restrict y,
                     RearrangeParams p, long first_group) {
  FOR_EACH_TILE(corner, next) {
#define SHUFFLE(pieces) shuffle_tile(x, y, offsets, choices, corner, next, pieces, &p)
    if (p.pieces == 1)
      SHUFFLE(1);
    else if (p.pieces == 2)
      SHUFFLE(2);
    else if (p.pieces == 3)
      SHUFFLE(3);
    else if (p.pieces == 4)
      SHUFFLE(4);
    else
      SHUFFLE(p.pieces);
  }
}

typedef VEC(STORED(X), BLOCK_SIDE) line_t;

INLINE void turn(line_t* lines) {
  UNROLL for (int round = 0; round < 3; ++round) {
    line_t mixed[BLOCK_SIDE];
    UNROLL for (int i = 0; i < BLOCK_SIDE / 2; ++i) {
      const line_t a = lines[i], b = lines[i + BLOCK_SIDE / 2];
      mixed[2 * i] = (line_t)(a.s0, b.s0, a.s1, b.s1, a.s2, b.s2, a.s3, b.s3);
      mixed[2 * i + 1] = (line_t)(a.s4, b.s4, a.s5, b.s5, a.s6, b.s6, a.s7, b.s7);
    }
    UNROLL for (int i = 0; i < BLOCK_SIDE; ++i) lines[i] = mixed[i];
  }
}

#define FOR_LINES(i) UNROLL for (int i = 0; i < BLOCK_SIDE; ++i)

// Element j of run r of y, which starts at runs[r], comes from sources[j] + r. The last block of
// each side overlaps the one before it.
KERNEL turn_blocks(global const x_t* restrict x, global const long* restrict sources,
                   global const long* restrict runs, global x_t* restrict y, RearrangeParams p,
                   long first_group) {
  const int count = p.y_runs, length = p.y_length, per_line = 64 / BYTES(X);
  FOR_EACH_TILE(corner, next) {
    global const x_t* const from = x + corner.x;
    global x_t* const to = y + corner.y;
    if (MIN(count - corner.first_run, length - corner.first_element) < BLOCK_SIDE) {
      for (int r = corner.first_run; r < count; ++r) {
        NO_UNROLL for (int j = corner.first_element; j < length; ++j) {
          to[runs[r] + j] = from[sources[j] + r];
        }
      }
      continue;
    }
    for (int down = corner.first_run; down < count; down += BLOCK_SIDE) {
      const int r = MIN(down, count - BLOCK_SIDE);
      const bool asks_x = down % per_line < BLOCK_SIDE || down >= count - BLOCK_SIDE;
      for (int across = corner.first_element; across < length; across += BLOCK_SIDE) {
        const int j = MIN(across, length - BLOCK_SIDE);
        line_t lines[BLOCK_SIDE];
        FOR_LINES(i) lines[i] = LOAD(BLOCK_SIDE, from + sources[j + i] + r);
        turn(lines);
        FOR_LINES(i) STORE(BLOCK_SIDE, lines[i], to + runs[r + i] + j);
        if (asks_x) FOR_LINES(i) fetch_ahead(x + next.x + sources[j + i] + r, 1);
        if (across % per_line < BLOCK_SIDE)
          FOR_LINES(i) fetch_ahead(y + next.y + runs[r + i] + j, 1);
      }
    }
  }
}
