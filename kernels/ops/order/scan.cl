// Running sums or products along the middle axis of [blocks, length, columns].

#include "kernels/common/floats.cl"
#include "kernels/ops/order/params.h"

typedef STORED(X) stored_t;

#if IS_FLOAT(X)
#define READ(bits) DECODE(X, 1, bits)
#define WRITTEN(total) ENCODE(X, 1, total)
#else
#define READ(bits) (bits)
#define WRITTEN(total) (stored_t)(total)
#endif

#if KIND(X) == DOUBLE
typedef double total_t;
#elif IS_FLOAT(X)
typedef float total_t;
#elif BYTES(X) == 8
typedef ulong total_t;
#else
typedef uint total_t;
#endif

#define NEUTRAL ((total_t)PRODUCT)
INLINE total_t join(total_t a, total_t b) { return PRODUCT ? a * b : a + b; }

// Gives the total with the element at `at`.
INLINE total_t advance(global const stored_t* restrict x, global stored_t* restrict y, index_t at,
                       total_t total, bool exclusive) {
  const total_t next = join(total, READ(x[at]));
  y[at] = WRITTEN(exclusive ? total : next);
  return next;
}

INLINE index_t step_of(ScanParams p) { return p.reverse ? -p.columns : p.columns; }

// Where the scan of a column starts.
INLINE index_t start_of(index_t block, index_t column, ScanParams p) {
  return (block * p.length + (p.reverse ? p.length - 1 : 0)) * p.columns + column;
}

#if CPU

KERNEL scan(global const stored_t* restrict x, global stored_t* restrict y, ScanParams p,
            long first_group) {
  const index_t stop = MIN((ITEM_ID + 1) * p.span, p.lines), step = step_of(p);
  for (index_t line = ITEM_ID * p.span; line < stop; ++line) {
    index_t block = line;
    const index_t column = peel(&block, p.strips) * SCAN_STRIP;
    const int width = MIN(SCAN_STRIP, p.columns - column);
    index_t at = start_of(block, column, p);
    if (width == 1) {
      total_t total = NEUTRAL;
      for (index_t i = 0; i < p.length; ++i, at += step)
        total = advance(x, y, at, total, p.exclusive);
      continue;
    }
    total_t totals[SCAN_STRIP];
    for (int c = 0; c < width; ++c) totals[c] = NEUTRAL;
    for (index_t i = 0; i < p.length; ++i, at += step) {
      for (int c = 0; c < width; ++c) totals[c] = advance(x, y, at + c, totals[c], p.exclusive);
    }
  }
}

#else

// An item for each column.
KERNEL scan(global const stored_t* restrict x, global stored_t* restrict y, ScanParams p,
            long first_group) {
  index_t block = ITEM_ID;
  if (block >= p.lines) return;
  const index_t column = peel(&block, p.strips);
  const index_t start = start_of(block, column, p), step = step_of(p);
  total_t total = NEUTRAL;
  for (index_t i = 0; i < p.length; ++i)
    total = advance(x, y, start + i * step, total, p.exclusive);
}

// A group for each column. The parts, and so the roundings, are the same for any size of group.
KERNEL scan_by_groups(global const stored_t* restrict x, global stored_t* restrict y, ScanParams p,
                      long first_group) {
  local total_t totals[2][SCAN_PARTS];
  index_t block = GROUP_ID;
  const index_t column = peel(&block, p.strips), length = p.length;
  const index_t start = start_of(block, column, p), step = step_of(p);
  total_t carried = NEUTRAL;
  for (index_t done = 0; done < length; done += SCAN_PARTS * SCAN_STEPS) {
    for (int part = LOCAL_ID; part < SCAN_PARTS; part += GROUP_SIZE) {
      const index_t first = done + part * SCAN_STEPS, end = MIN(first + SCAN_STEPS, length);
      total_t total = NEUTRAL;
      for (index_t i = first; i < end; ++i) total = join(total, READ(x[start + i * step]));
      totals[0][part] = total;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    int side = 0;
    for (int distance = 1; distance < SCAN_PARTS; distance *= 2, side ^= 1) {
      for (int part = LOCAL_ID; part < SCAN_PARTS; part += GROUP_SIZE) {
        const total_t before = part >= distance ? totals[side][part - distance] : NEUTRAL;
        totals[side ^ 1][part] = join(before, totals[side][part]);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int part = LOCAL_ID; part < SCAN_PARTS; part += GROUP_SIZE) {
      const index_t first = done + part * SCAN_STEPS, end = MIN(first + SCAN_STEPS, length);
      total_t total = part > 0 ? join(carried, totals[side][part - 1]) : carried;
      for (index_t i = first; i < end; ++i)
        total = advance(x, y, start + i * step, total, p.exclusive);
    }
    carried = join(carried, totals[side][SCAN_PARTS - 1]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

#endif
