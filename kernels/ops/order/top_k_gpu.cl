// A merge sort in which an item finds the place of one entry. A run keeps only its first k, so
// for a small k each pass halves the work.

#include "kernels/ops/order/entries.cl"

// The entries that a run holds, which may be none.
INLINE index_t filled(index_t run, SortParams p) {
  return clamp(p.length - run * p.span, 0L, p.slots.value);
}

KERNEL rank_runs(global const bits_t* restrict x, global entry_t* restrict to, SortParams p,
                 long first_group) {
  index_t row = ITEM_ID;
  if (row >= p.items) return;
  const int slot = peel(&row, p.slots);
  const index_t run = peel(&row, p.runs);
  const int count = filled(run, p), kept = MIN(p.slots.value, p.k);
  if (slot >= count) return;
  x += row * (index_t)p.length + run * SORT_FIRST_RUN;
  const bits_t key = sort_key(x[slot], p.largest);
  int rank = 0;
  for (int i = 0; i < count; ++i) {
    const bits_t other = sort_key(x[i], p.largest);
    rank += other < key || (other == key && i < slot);
  }
  if (rank >= kept) return;
  to[(row * (index_t)p.runs.value + run) * kept + rank] =
      (entry_t)(key, run * SORT_FIRST_RUN + slot);
}

KERNEL merge_runs(global const entry_t* restrict from, global entry_t* restrict to, SortParams p,
                  long first_group) {
  index_t row = ITEM_ID;
  if (row >= p.items) return;
  const index_t slot = peel(&row, p.slots), run = peel(&row, p.runs);
  const index_t runs = p.runs.value, kept = MIN(2 * p.span, p.k);
  if (slot >= filled(run, p)) return;
  const entry_t entry = from[ITEM_ID];
  const index_t partner = (row * runs + (run ^ 1)) * (index_t)p.slots.value;
  index_t low = 0;
  for (index_t high = filled(run ^ 1, p); low < high;) {
    const index_t middle = low + (high - low) / 2;
    if (precedes(from[partner + middle], entry)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (slot + low < kept) to[(row * ((runs + 1) / 2) + run / 2) * kept + slot + low] = entry;
}

KERNEL pick(global const bits_t* restrict x, global const entry_t* restrict from,
            global bits_t* restrict values, global long* restrict indices, SortParams p,
            long first_group) {
  if (ITEM_ID >= p.items) return;
  const long index = from[ITEM_ID].y;
  values[ITEM_ID] = x[quotient(ITEM_ID, p.slots) * p.length + index];
  indices[ITEM_ID] = index;
}
