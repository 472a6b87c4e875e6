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

// For rows of at least N elements and borders narrower than the axis. A vector then touches at
// most two rows, and each lane finds its source with no branch.
KERNEL pad_rows(global const x_t* restrict x, global x_t* restrict y, PadParams p,
                long first_group) {
  look_ahead(x, GROUP_ID, p.ahead);
  const index_t index = ITEM_ID * N;
  if (index >= (index_t)p.count) return;
  const index_t length = (index_t)p.row.value, x_row = (index_t)p.x_row;
  index_t row = index;
  const index_t column = peel(&row, p.row);
  const index_t start = source_row(row, &p);
  const index_t shifted = column - (index_t)p.left;
  if (BYTES(X) < 4 && length >= 64 * N && start != FILL && shifted >= 0 && shifted + N <= x_row &&
      start + shifted + N + N / 4 <= (index_t)p.x_count) {
    STORE_ALIGNED(uint, 4, load_shifted(x, start + shifted), y + index);
    return;
  }
  const index_t next_start = source_row(row + 1, &p);
  x_t lanes[N];
  if (MODE == CONSTANT || p.block.value == 1) {
    UNROLL for (int i = 0; i < N; ++i) {
      const bool wraps = column + i >= length;
      const index_t from = wraps ? next_start : start;
      const index_t at = shifted + i - (wraps ? length : 0);
      lanes[i] = (x_t)p.value;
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
      const index_t within = peel(&block, p.block);
      block = fold_once(MODE, block - (index_t)p.before, (index_t)p.x_blocks);
      lanes[i] = x[(wraps ? next_start : start) + block * (index_t)p.block.value + within];
    }
  }
  store_lanes(lanes, y, index, (index_t)p.count);
}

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
