// A kernel that computes between its loads has too few of them in flight to keep a GPU's memory
// busy. So each group asks the cache for the share of x that a later group will read.

#include "kernels/common/base.cl"

INLINE void look_ahead(global const void* x, index_t group, Lookahead ahead) {
#if NVIDIA >= 9 && !CPU
  if (LOCAL_ID != 0 || ahead.end == 0) return;
  const long share = group * ahead.share, lines = ~127L;
  const long first = ahead.distance + (share >> LOOKAHEAD_FRACTION_BITS & lines);
  const long next = ahead.distance + ((share + ahead.share) >> LOOKAHEAD_FRACTION_BITS & lines);
  if (first < MIN(next, ahead.end)) {
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"((ulong)x + first),
                 "r"((int)(MIN(next, ahead.end) - first)));
  }
#endif
}
