// The number of the row that each tuple of indices names.

#include "kernels/common/types.cl"
#include "kernels/ops/indexing/params.h"

KERNEL locate(global const STORED(INDICES) * restrict indices, global long* restrict places,
              global int* restrict faults, LocateParams p, long first_group) {
  const index_t span = p.span, stop = MIN((ITEM_ID + 1) * span, (index_t)p.count);
  for (index_t at = ITEM_ID * span; at < stop; ++at) {
    index_t job = at;
    long place = 0;
    for (int axis = 0; axis < p.rank; ++axis)
      place += peel(&job, p.box[axis].length) * p.box[axis].stride;
    bool valid = true;
    for (int axis = 0; axis < p.tuple; ++axis) {
      const long length = p.indexed[axis].length.value;
      long index = indices[at * (index_t)p.tuple + axis];
      if (index < 0) index += length;
      valid = valid && (ulong)index < (ulong)length;
      if (valid) place += index * p.indexed[axis].stride;
    }
    if (!valid) atomic_or(faults + job, 1);
    places[at] = valid ? place : -1;
  }
}
