// transpose. On a GPU a tile passes through local memory, so that both its reads and its writes
// are of neighbouring elements. On a CPU the cache does the same.

#include "kernels/common/types.cl"
#include "kernels/ops/transpose/params.h"

typedef STORED(X) x_t;

KERNEL transpose(global const x_t* restrict x, global x_t* restrict y, TransposeParams p,
                 long first_group) {
  index_t group = GROUP_ID;
  const index_t first_along = peel(&group, p.along_tiles) * (index_t)p.along_tile.value;
  const index_t first_across = peel(&group, p.across_tiles) * (index_t)p.across_tile.value;
  const int along = MIN((index_t)p.along_tile.value, (index_t)p.along.length.value - first_along);
  const int across =
      MIN((index_t)p.across_tile.value, (index_t)p.across.length.value - first_across);
  const index_t x_along = (index_t)p.along.x_stride, x_across = (index_t)p.across.x_stride;
  const index_t y_across = (index_t)p.across.y_stride;
  x += first_along * x_along + first_across * x_across;
  y += first_along + first_across * y_across;
  UNROLL for (int a = 0; a < MAX_AXES; ++a) {
    if (a >= (int)p.rank) break;
    const index_t i = peel(&group, p.outer[a].length);
    x += i * (index_t)p.outer[a].x_stride;
    y += i * (index_t)p.outer[a].y_stride;
  }

#if CPU
  if (along >= MIN(across, 8)) {
    for (int j = 0; j < across; ++j) {
      for (int i = 0; i < along; ++i) y[j * y_across + i] = x[j * x_across + i * x_along];
    }
  } else {
    for (int i = 0; i < along; ++i) {
      for (int j = 0; j < across; ++j) y[j * y_across + i] = x[j * x_across + i * x_along];
    }
  }
#else
  // An odd pitch spreads a column over the banks.
  local x_t tile[TILE_SIZE * 3 / 2];
  const int pitch = (int)p.across_tile.value | 1;
  const int count = (int)(p.along_tile.value * p.across_tile.value);
  const bool staged = x_along != 1;
  _Pragma("unroll 4") for (int k = LOCAL_ID; staged && k < count; k += GROUP_SIZE) {
    index_t i = k;
    const int j = peel(&i, p.across_tile);
    if (i < along && j < across) tile[i * pitch + j] = x[i * x_along + j * x_across];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  _Pragma("unroll 4") for (int k = LOCAL_ID; k < count; k += GROUP_SIZE) {
    index_t j = k;
    const int i = peel(&j, p.along_tile);
    if (i < along && j < across)
      y[j * y_across + i] = staged ? tile[i * pitch + j] : x[j * x_across + i];
  }
#endif
}
