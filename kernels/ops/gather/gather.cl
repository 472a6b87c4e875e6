// gather. Both shapes go through y in order, and look up the row of x that each row of y copies.

#include "kernels/common/types.cl"
#include "kernels/copy/runs.cl"
#include "kernels/copy/units.cl"
#include "kernels/ops/gather/params.h"

typedef STORED(INDICES) pick_t;

// An index out of range sets `*fault` and picks row 0, which exists, so y is written all the same.
INLINE index_t picked_row(long index, long length, global int* fault) {
  if (index < 0) index += length;
  if ((ulong)index < (ulong)length) return (index_t)index;
  atomic_or(fault, 1);
  return 0;
}

#if CPU

// Copies `bytes` from each of `rows` picked rows to consecutive rows of y.
INLINE void gather_rows(const int width, global const uchar* block, global const pick_t* indices,
                        global uchar* to, global int* fault, index_t rows, index_t bytes,
                        index_t row, index_t length) {
  for (index_t i = 0; i < rows; ++i)
    move_run(width, block + picked_row(indices[i], length, fault) * row, to + i * row, bytes);
}

KERNEL gather(global const uchar* restrict x, global const pick_t* restrict indices,
              global uchar* restrict y, global int* restrict faults, GatherParams p,
              long first_group) {
  const index_t row = p.row.value, stop = MIN((ITEM_ID + 1) * p.span, p.count);
  for (index_t at = ITEM_ID * p.span; at < stop;) {
    index_t job = at;
    const index_t column = peel(&job, p.row);
    const index_t pick = peel(&job, p.picks);
    const index_t block = peel(&job, p.blocks);
    // Either a part of one row, or whole rows up to the end of the block.
    const index_t bytes = MIN(row - column, stop - at);
    const index_t rows = bytes < row ? 1 : MIN(quotient(stop - at, p.row), p.picks.value - pick);
    global const uchar* const from = x + job * p.x_job_stride + block * p.length * row + column;
    global const pick_t* const picks = indices + job * p.indices_job_stride + pick;
#define GATHER_ROWS(width) \
  gather_rows(width, from, picks, y + at, faults + job, rows, bytes, row, p.length)
    WITH_WIDTH(bytes, GATHER_ROWS)
    at += rows * bytes;
  }
}

#else

KERNEL gather(global const uchar* restrict x, global const pick_t* restrict indices,
              global uchar* restrict y, global int* restrict faults, GatherParams p,
              long first_group) {
  const index_t first = GROUP_ID * (GROUP_SIZE * GATHER_MOVES) + LOCAL_ID;
  const index_t count = (index_t)p.count;
  if (first >= count) return;
  // A move past the end of y repeats the last lookup, so that no branch stands between the loads.
  index_t jobs[GATHER_MOVES], sources[GATHER_MOVES];
  pick_t picks[GATHER_MOVES];
  UNROLL for (int k = 0; k < GATHER_MOVES; ++k) {
    index_t job = MIN(first + k * GROUP_SIZE, count - 1);
    const index_t column = peel(&job, p.row);
    const index_t pick = peel(&job, p.picks);
    const index_t block = peel(&job, p.blocks);
    jobs[k] = job;
    picks[k] = indices[job * (index_t)p.indices_job_stride + pick];
    sources[k] =
        job * (index_t)p.x_job_stride + block * (index_t)p.length * (index_t)p.row.value + column;
  }
  UNROLL for (int k = 0; k < GATHER_MOVES; ++k) {
    sources[k] += picked_row(picks[k], p.length, faults + jobs[k]) * (index_t)p.row.value;
  }
#define GATHER_UNITS(type)                                                                      \
  type units[GATHER_MOVES];                                                                     \
  UNROLL for (int k = 0; k < GATHER_MOVES; ++k) units[k] = ((global const type*)x)[sources[k]]; \
  UNROLL for (int k = 0; k < GATHER_MOVES; ++k) {                                               \
    if (first + k * GROUP_SIZE < count) ((global type*)y)[first + k * GROUP_SIZE] = units[k];   \
  }
  WITH_UNIT((int)p.unit, GATHER_UNITS)
}

#endif
