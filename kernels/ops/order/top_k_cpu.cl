// Keeps the best k entries of a row in a heap with the worst on top, which few elements then beat.

#include "kernels/ops/order/entries.cl"

#define BLOCK 32

// Puts `entry` at `at` or below it.
static void sift(global entry_t* heap, index_t size, index_t at, entry_t entry) {
  for (index_t child = 2 * at + 1; child < size; at = child, child = 2 * at + 1) {
    if (child + 1 < size) child += precedes(heap[child], heap[child + 1]);
    if (!precedes(entry, heap[child])) break;
    heap[at] = heap[child];
  }
  heap[at] = entry;
}

INLINE bits_t best_key(global const bits_t* block, bool largest) {
  bits_t best = (bits_t)-1;
  for (int i = 0; i < BLOCK; ++i) best = MIN(best, sort_key(block[i], largest));
  return best;
}

KERNEL top_k(global const bits_t* restrict x, global entry_t* restrict heaps,
             global bits_t* restrict values, global long* restrict indices, SortParams p,
             long first_group) {
  const index_t k = p.k, stop = MIN((ITEM_ID + 1) * p.span, p.rows);
  global entry_t* const heap = heaps + ITEM_ID * k;
  for (index_t row = ITEM_ID * p.span; row < stop; ++row) {
    global const bits_t* const from = x + row * p.length;
    for (index_t i = k - 1; i >= 0; --i)
      sift(heap, k, i, (entry_t)(sort_key(from[i], p.largest), i));
    for (index_t first = k; first < p.length; first += BLOCK) {
      const index_t end = MIN(first + BLOCK, p.length);
      if (end == first + BLOCK && best_key(from + first, p.largest) >= heap[0].x) continue;
      for (index_t i = first; i < end; ++i) {
        const bits_t key = sort_key(from[i], p.largest);
        if (key < heap[0].x) sift(heap, k, 0, (entry_t)(key, i));
      }
    }
    for (index_t i = k - 1; i >= 0; --i) {
      values[row * k + i] = from[heap[0].y];
      indices[row * k + i] = heap[0].y;
      sift(heap, i, 0, heap[i]);
    }
  }
}
