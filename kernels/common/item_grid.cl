// The item's place among those of its group, which stand in rows of `across`, a power of two. Each
// four stand in a square: NVIDIA reads vectors from local memory twice as fast if pairs of them
// read the same.

#include "kernels/common/base.cl"

INLINE int item_across(const int across) { return LOCAL_ID % 2 + LOCAL_ID / 4 % (across / 2) * 2; }
INLINE int item_down(const int across) { return LOCAL_ID / 2 % 2 + LOCAL_ID / (2 * across) * 2; }
