// On a CPU: asks the cache for a box of memory, a share at a time and in the order of its
// addresses. A kernel that goes through its tiles in another order would leave the memory mostly
// idle.

#include "kernels/common/base.cl"

typedef struct {
  global const char* row;
  index_t pitch, bytes, at;
  index_t rows, share;
} Ahead;

// `pitch` and `bytes` are of one row. The box need not exist.
INLINE Ahead ahead_of(global const void* corner, index_t rows, index_t pitch, index_t bytes,
                      int shares) {
  if (bytes + 64 >= pitch) bytes = rows * pitch, rows = 1;
  const Ahead ahead = {corner, pitch, bytes + 63,
                       0,      rows,  (uint)(rows * (bytes / 64 + 2)) / shares + 1};
  return ahead;
}

INLINE void ask_for_share(Ahead* ahead) {
  for (index_t left = ahead->share * 64; left > 0 && ahead->rows > 0;) {
    const index_t end = MIN(ahead->at + left, ahead->bytes);
    index_t at = ahead->at;
    left -= end - at;
    NO_UNROLL for (; at < end; at += 64) fetch_ahead(ahead->row + at, 1);
    ahead->at = at;
    if (at >= ahead->bytes) ahead->at = 0, ahead->row += ahead->pitch, --ahead->rows;
  }
}
