// pad on a GPU. Each item writes one aligned vector of 16 bytes, wherever the rows of y begin.

#include "kernels/common/lookahead.cl"
#include "kernels/common/shifted.cl"
#include "kernels/ops/pad/rows.cl"

typedef VEC(STORED(X), N) xv;

// For rows and blocks that are whole vectors, and so aligned in x too.
KERNEL pad_vectors(global const x_t* restrict x, global x_t* restrict y, PadParams p,
                   long first_group) {
  look_ahead(x, GROUP_ID, p.ahead);
  const index_t index = ITEM_ID * N;
  if (index >= (index_t)p.count) return;
  index_t row = index;
  const index_t column = peel(&row, p.row);
  const index_t offset = source(source_row(row, &p), column, &p);
  uint4 v = as_uint4((xv)((x_t)p.value));
  if (MODE != CONSTANT || offset != FILL) v = LOAD_ALIGNED(uint, 4, x + offset);
  STORE_ALIGNED(uint, 4, v, y + index);
}

INLINE void store_lanes(const x_t* lanes, global x_t* y, index_t index, index_t count) {
  if (index + N <= count) {
    STORE_ALIGNED(uint, 4, as_uint4(LOAD(N, lanes)), y + index);
  } else {
    UNROLL for (int i = 0; i < N; ++i) {
      if (index + i < count) y[index + i] = lanes[i];
    }
  }
}

// A vector that touches at most two rows. Each lane finds its source with no branch.
INLINE void write_by_lanes(global const x_t* x, global x_t* y, index_t index, const PadParams* p) {
  const index_t length = (index_t)p->row.value, x_row = (index_t)p->x_row;
  index_t row = index;
  const index_t column = peel(&row, p->row);
  const index_t start = source_row(row, p);
  const index_t shifted = column - (index_t)p->left;
  const index_t next_start = source_row(row + 1, p);
  x_t lanes[N];
  if (MODE == CONSTANT || p->block.value == 1) {
    UNROLL for (int i = 0; i < N; ++i) {
      const bool wraps = column + i >= length;
      const index_t from = wraps ? next_start : start;
      const index_t at = shifted + i - (wraps ? length : 0);
      lanes[i] = (x_t)p->value;
      if (MODE != CONSTANT) {
        lanes[i] = x[from + fold_once(MODE, at, x_row)];
      } else if (from != FILL && inside(at, x_row)) {
        lanes[i] = x[from + at];
      }
    }
  } else {
    UNROLL for (int i = 0; i < N; ++i) {
      const bool wraps = column + i >= length;
      index_t block = column + i - (wraps ? length : 0);
      const index_t within = peel(&block, p->block);
      block = fold_once(MODE, block - (index_t)p->before, (index_t)p->x_blocks);
      lanes[i] = x[(wraps ? next_start : start) + block * (index_t)p->block.value + within];
    }
  }
  store_lanes(lanes, y, index, (index_t)p->count);
}

// Whether a vector lies within one row of x. If so, it also gives where it starts there.
INLINE bool is_within_row(index_t index, index_t* from, const PadParams* p) {
  const index_t shifted = peel(&index, p->row) - (index_t)p->left, start = source_row(index, p);
  *from = start + shifted;
  return start != FILL && shifted >= 0 && shifted + N <= (index_t)p->x_row &&
         *from + N + N / 4 <= (index_t)p->x_count;
}

// For rows of at least N elements and borders narrower than the axis.
KERNEL pad_rows(global const x_t* restrict x, global x_t* restrict y, PadParams p,
                long first_group) {
  look_ahead(x, GROUP_ID, p.ahead);
  const index_t index = ITEM_ID * N;
  if (index >= (index_t)p.count) return;
  index_t from;
  if (BYTES(X) < 4 && p.row.value >= PAD_LONG_ROW * N && is_within_row(index, &from, &p)) {
    STORE_ALIGNED(uint, 4, load_shifted(x, from), y + index);
  } else {
    write_by_lanes(x, y, index, &p);
  }
}

#if BYTES(X) == 1
// The same for shorter rows. Narrow lanes are slow, and items that run together all wait for one
// that needs them. So the vectors within a row go first, and the others are then shared out.
KERNEL pad_short_rows(global const x_t* restrict x, global x_t* restrict y, PadParams p,
                      long first_group) {
  local int others[PAD_TURNS * GROUP_SIZE], count;
  look_ahead(x, GROUP_ID, p.ahead);
  if (LOCAL_ID == 0) count = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  const index_t first = GROUP_ID * (PAD_TURNS * GROUP_SIZE * N);
  uint4 vectors[PAD_TURNS];
  bool whole[PAD_TURNS];
  UNROLL for (int turn = 0; turn < PAD_TURNS; ++turn) {
    const int own = (turn * GROUP_SIZE + LOCAL_ID) * N;
    const bool exists = first + own < (index_t)p.count;
    index_t from;
    whole[turn] = exists && is_within_row(first + own, &from, &p);
    if (whole[turn]) vectors[turn] = load_shifted(x, from);
    if (exists && !whole[turn]) others[atomic_inc(&count)] = own;
  }
  UNROLL for (int turn = 0; turn < PAD_TURNS; ++turn) {
    global x_t* const to = y + (first + (turn * GROUP_SIZE + LOCAL_ID) * N);
    if (whole[turn]) STORE_ALIGNED(uint, 4, vectors[turn], to);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  NO_UNROLL for (int i = LOCAL_ID; i < count; i += GROUP_SIZE) {
    write_by_lanes(x, y, first + others[i], &p);
  }
}
#endif

// For everything else: short rows and wide borders. Items take single elements, N each.
KERNEL pad_elements(global const x_t* restrict x, global x_t* restrict y, PadParams p,
                    long first_group) {
  const index_t first = GROUP_ID * (GROUP_SIZE * N) + LOCAL_ID;
  _Pragma("unroll 2") for (int i = 0; i < N; ++i) {
    const index_t index = first + i * GROUP_SIZE;
    if (index >= (index_t)p.count) return;
    index_t row = index;
    const index_t column = peel(&row, p.row);
    y[index] = element(x, source(source_row(row, &p), column, &p), &p);
  }
}
