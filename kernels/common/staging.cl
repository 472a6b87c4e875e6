// On a GPU: a group's copy between the device's memory and local memory.

#include "kernels/common/types.cl"

// Copies `count` elements of type X, which fill at most `most` vectors of 16 bytes. Both `from` and
// `to` are aligned to such a vector. An item has all its loads in flight before its first store.
#define COPY_ALIGNED(from_space, from, to_space, to, count, most)                             \
  do {                                                                                        \
    const int lanes = 16 / BYTES(X), vectors = (count) / lanes;                               \
    uint4 held[((most) + GROUP_SIZE - 1) / GROUP_SIZE];                                       \
    UNROLL for (int i = 0; i * GROUP_SIZE < (most); ++i) {                                    \
      const int v = i * GROUP_SIZE + LOCAL_ID;                                                \
      if (v < vectors) held[i] = ((from_space const uint4*)(from))[v];                        \
    }                                                                                         \
    UNROLL for (int i = 0; i * GROUP_SIZE < (most); ++i) {                                    \
      const int v = i * GROUP_SIZE + LOCAL_ID;                                                \
      if (v < vectors) ((to_space uint4*)(to))[v] = held[i];                                  \
    }                                                                                         \
    NO_UNROLL for (int i = vectors * lanes + LOCAL_ID; i < (count); i += GROUP_SIZE)(to)[i] = \
        (from)[i];                                                                            \
  } while (0)
