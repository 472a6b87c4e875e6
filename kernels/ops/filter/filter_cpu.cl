// A filter on a CPU. An item takes a run of pixels.

#include "kernels/common/types.cl"

#define LANES 16
typedef STORED(X) x_t;
#include "kernels/ops/filter/store_cpu.cl"

KERNEL filter(global const x_t* restrict x, global const x_t* restrict weights,
              global const x_t* restrict bias, global x_t* restrict y, FilterParams p,
              long first_group) {
  store_filtered(x, weights, bias, y, GROUP_ID * p.per_item,
                 MIN((GROUP_ID + 1) * p.per_item, p.pixels), &p.window);
}
