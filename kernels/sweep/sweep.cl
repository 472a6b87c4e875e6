// The loops of an item over its part of a Sweep.

#include "kernels/sweep/numbers.cl"

// The columns from `start` up to `stop` of one row.
typedef struct {
  index_t row, start, stop;
  index_t left;  // The item's vectors, from these on.
} Stretch;

INLINE Stretch first_stretch(index_t item, const Sweep* sweep) {
  const index_t share = CPU ? (index_t)sweep->per_item : 1;
  Stretch s = {item * share, 0, 0, MIN(share, (index_t)sweep->vectors - item * share)};
  if (s.left <= 0) return s;
  s.start = peel(&s.row, sweep->across) * LANES;
  s.stop = MIN(s.start + s.left * LANES, (index_t)sweep->width);
  return s;
}

INLINE Stretch next_stretch(Stretch s, const Sweep* sweep) {
  const index_t left = CPU ? s.left - (s.stop - s.start + LANES - 1) / LANES : 0;
  const Stretch next = {s.row + 1, 0, MIN(left * LANES, (index_t)sweep->width), left};
  return next;
}

#define FOR_EACH_STRETCH(s, sweep) \
  for (Stretch s = first_stretch(ITEM_ID, &sweep); s.left > 0; s = next_stretch(s, &sweep))

#define FOR_EACH_VECTOR(column, s) \
  NO_UNROLL for (index_t column = s.start; column < s.stop; column += LANES)
