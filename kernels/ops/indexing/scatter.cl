// Joins updates to the rows of y that their places name. A place outside y names none.

#include "kernels/common/floats.cl"
#include "kernels/ops/indexing/params.h"

typedef STORED(X) stored_t;

INLINE stored_t joined(const int mode, stored_t old, stored_t update) {
  if (mode == SCATTER_REPLACE) return update;
#if KIND(X) == BOOLEAN
  return mode == SCATTER_ADD || mode == SCATTER_MAX ? old || update : old && update;
#elif IS_FLOAT(X)
#define A DECODE(X, 1, old)
#define B DECODE(X, 1, update)
  if (mode == SCATTER_ADD) return ENCODE(X, 1, A + B);
  if (mode == SCATTER_MUL) return ENCODE(X, 1, A * B);
  return (mode == SCATTER_MIN ? B < A : B > A) || B != B ? update : old;
#else
  if (mode == SCATTER_ADD) return (stored_t)((ulong)old + (ulong)update);
  if (mode == SCATTER_MUL) return (stored_t)((ulong)old * (ulong)update);
  return mode == SCATTER_MIN ? MIN(old, update) : MAX(old, update);
#endif
}

#if CPU

INLINE void scatter_strip(const int mode, global const long* restrict places,
                          global const stored_t* restrict updates, global stored_t* restrict y,
                          index_t count, long rows, index_t row, index_t columns) {
  for (index_t i = 0; i < count; ++i) {
    if ((ulong)places[i] >= (ulong)rows) continue;
    global stored_t* const to = y + places[i] * row;
    for (index_t c = 0; c < columns; ++c) to[c] = joined(mode, to[c], updates[i * row + c]);
  }
}

KERNEL scatter(global const long* places, global const long* order,
               global const stored_t* restrict updates, global stored_t* restrict y,
               ScatterParams p, long first_group) {
  index_t job = ITEM_ID;
  if (job >= p.items) return;
  const index_t column = peel(&job, p.strips) * p.strip;
#define SCATTER_STRIP(mode)                                                                       \
  scatter_strip(mode, places + job * p.places_job_stride,                                         \
                updates + job * p.updates_job_stride + column, y + job * p.rows * p.row + column, \
                p.updates.value, p.rows, p.row, MIN(p.strip, p.row - column))
  if (p.mode == SCATTER_REPLACE) {
    SCATTER_STRIP(SCATTER_REPLACE);
  } else if (p.mode == SCATTER_ADD) {
    SCATTER_STRIP(SCATTER_ADD);
  } else {
    SCATTER_STRIP(p.mode);
  }
}

#else

KERNEL scatter(global const long* places, global const long* order,
               global const stored_t* restrict updates, global stored_t* restrict y,
               ScatterParams p, long first_group) {
  index_t job = ITEM_ID;
  if (job >= p.items) return;
  const index_t row = p.row, count = p.updates.value;
  const index_t column = peel(&job, p.strips);
  index_t i = peel(&job, p.updates);
  places += job * p.places_job_stride;
  order += job * p.places_job_stride;
  updates += job * p.updates_job_stride + column;
  const long place = places[i];
  // Of the updates of a row, the last one replaces it, or else the first one's item joins them all.
  const index_t rival = p.mode == SCATTER_REPLACE ? i + 1 : i - 1;
  if ((ulong)place >= (ulong)p.rows || (inside(rival, count) && places[rival] == place)) return;
  global stored_t* const to = y + (job * p.rows + place) * row + column;
  stored_t value = *to;
  for (; i < count && places[i] == place; ++i)
    value = joined(p.mode, value, updates[(p.sorted ? (index_t)order[i] : i) * row]);
  *to = value;
}

#endif
