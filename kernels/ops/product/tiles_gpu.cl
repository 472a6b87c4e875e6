// How the parts of a and b come into local memory on a GPU.
//
// A step of the depth is 64 bytes of each row of a, in 4 chunks of 16, and as many lines of b.
// Those lie in blocks of BLOCK columns. Whatever is outside the matrices is zero.

#include "kernels/common/local_copies.cl"
#include "kernels/ops/product/terms_gpu.cl"

#if BYTES(X) == 2
#define CHUNK 8
#define HALF_CHUNK 4
#elif BYTES(X) == 4
#define CHUNK 4
#define HALF_CHUNK 2
#else
#define CHUNK 2
#define HALF_CHUNK 1
#endif
#define STEP (4 * CHUNK)
#define BLOCK 32
#define LINE_CHUNKS (BLOCK / CHUNK)
#define BLOCK_CHUNKS (STEP * LINE_CHUNKS)

// The items of a group stand in DOWN rows of 8. A tile has `height` x DOWN rows, and `width`
// blocks.
#define DOWN (GROUP_SIZE / 8)
#define MAX_HEIGHT 8
#define MAX_WIDTH 4
#define STAGE_CHUNKS(height, width) (4 * DOWN * (height) + BLOCK_CHUNKS * (width))
#define B_TURNS (BLOCK_CHUNKS / GROUP_SIZE)

#define FOR_BLOCKS(j) UNROLL for (int j = 0; j < MAX_WIDTH; ++j) if (j < width)
// An item fetches one chunk of each of these rows.
#define FOR_FETCHED(i) UNROLL for (int i = 0; i < MAX_HEIGHT / 2; ++i) if (i < height / 2)
#define FETCHED_ROW(i) (LOCAL_ID / 4 + (i)*2 * DOWN)

INLINE int place_in_block(int line, int chunk) {
  return MATRIX_UNITS ? shuffled(line, chunk) : line * LINE_CHUNKS + chunk;
}

typedef struct {
  global const x_t* a;
  Source rows[MAX_HEIGHT / 2];
  global const x_t* b[MAX_WIDTH];  // The item's first chunk of each block, in the first step.
  uint4 from_a[MAX_HEIGHT / 2], from_b[MAX_WIDTH][B_TURNS];
} Fetcher;

// For rows that are not made of aligned chunks, like those of an image with three channels.
INLINE void gather_elements(const Fetcher* f, local uint4* stage, index_t first, const int height,
                            const Params* p) {
  NO_UNROLL for (int half_chunk = 0; half_chunk < 2; ++half_chunk) {
    x_t terms[MAX_HEIGHT / 2][HALF_CHUNK];
    UNROLL for (int e = 0; e < HALF_CHUNK; ++e) {
      const Term term = term_at(first + half_chunk * HALF_CHUNK + e, p);
      FOR_FETCHED(i) {
        terms[i][e] = row_has(f->rows[i], term, p) ? f->a[(index_t)(f->rows[i].a + term.tap.a)] : 0;
      }
    }
    FOR_FETCHED(i) {
      local uint2* const to = (local uint2*)(stage + shuffled(FETCHED_ROW(i), LOCAL_ID % 4));
      to[half_chunk] = as_uint2(LOAD(HALF_CHUNK, terms[i]));
    }
  }
}

#define FOR_B_CHUNKS(j, turn) FOR_BLOCKS(j) UNROLL for (int turn = 0; turn < B_TURNS; ++turn)

INLINE int place_of_b(int j, int turn, const int height) {
  const int own = LOCAL_ID + turn * GROUP_SIZE;
  return STAGE_CHUNKS(height, j) + place_in_block(own / LINE_CHUNKS, own % LINE_CHUNKS);
}

// `b` and `columns` start at the tile. Past the last column it reads the first, and stores nothing.
INLINE void aim(Fetcher* f, global const x_t* a, local const Source* rows, global const x_t* b,
                index_t columns, const int height, const int width, const Params* p) {
  f->a = a;
  FOR_FETCHED(i) f->rows[i] = rows[FETCHED_ROW(i)];
  FOR_BLOCKS(j) {
    const int across = LOCAL_ID % LINE_CHUNKS * CHUNK, panel = j * BLOCK + across / PANEL * PANEL;
    f->b[j] = b + ((panel < columns ? panel : 0) * (index_t)p->depth +
                   LOCAL_ID / LINE_CHUNKS * PANEL + across % PANEL);
  }
}

// Starts to fill a stage with the step that begins at term `k`.
INLINE void start_step(Fetcher* f, local uint4* stage, index_t k, const int height, const int width,
                       const Params* p) {
  const index_t depth = (index_t)p->depth, first = k + LOCAL_ID % 4 * CHUNK;
  FOR_B_CHUNKS(j, turn) {
    const index_t line = k + turn * (GROUP_SIZE / LINE_CHUNKS);
    f->from_b[j][turn] = start_copy(stage + place_of_b(j, turn, height), f->b[j] + line * PANEL,
                                    line + LOCAL_ID / LINE_CHUNKS < depth);
  }
  if (!p->a_in_chunks) return gather_elements(f, stage, first, height, p);
  if (p->windows == 0) {
    FOR_FETCHED(i) {
      f->from_a[i] = start_copy(stage + shuffled(FETCHED_ROW(i), LOCAL_ID % 4),
                                f->a + (index_t)(f->rows[i].a + first), first < depth);
    }
    return;
  }
  const Term term = term_at(first, p);
  FOR_FETCHED(i) {
    f->from_a[i] =
        start_copy(stage + shuffled(FETCHED_ROW(i), LOCAL_ID % 4),
                   f->a + (index_t)(f->rows[i].a + term.tap.a), row_has(f->rows[i], term, p));
  }
}

INLINE void end_step(const Fetcher* f, local uint4* stage, const int height, const int width,
                     const Params* p) {
  FOR_B_CHUNKS(j, turn) end_copy(stage + place_of_b(j, turn, height), f->from_b[j][turn]);
  if (!p->a_in_chunks) return;
  FOR_FETCHED(i) end_copy(stage + shuffled(FETCHED_ROW(i), LOCAL_ID % 4), f->from_a[i]);
}
