// An element is true where the running count rises, and that count is its place in the list.

#include "kernels/common/base.cl"
#include "kernels/ops/indexing/params.h"

KERNEL non_zero(global const long* restrict counts, global long* restrict y, NonZeroParams p,
                long first_group) {
  const index_t span = p.span, stop = MIN((ITEM_ID + 1) * span, (index_t)p.count);
  const index_t elements = p.elements.value;
  for (index_t at = ITEM_ID * span; at < stop; ++at) {
    index_t job = at;
    index_t i = peel(&job, p.elements);
    global long* const list = y + job * elements * p.rank;
    if (i >= counts[(job + 1) * elements - 1]) {
      for (int axis = 0; axis < p.rank; ++axis) list[axis * elements + i] = 0;
    }
    const long before = i > 0 ? counts[at - 1] : 0;
    if (counts[at] == before || (ulong)before >= (ulong)elements) continue;
    for (int axis = p.rank - 1; axis >= 0; --axis)
      list[axis * elements + before] = peel(&i, p.lengths[axis]);
  }
}
