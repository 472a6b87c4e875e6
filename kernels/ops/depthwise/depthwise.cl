// depthwise_conv: every kernel that some shape may need for one window, layout and class of device.

#include "kernels/ops/depthwise/window.cl"

#if !FIXED
#include "kernels/ops/depthwise/looped.cl"
#endif

#if CPU
#include "kernels/ops/depthwise/runs_cpu.cl"
#if NHWC
#include "kernels/ops/depthwise/pixels_cpu.cl"
#endif
#elif FIXED
#include "kernels/convolution/lanes.cl"
#if BYTE_PRODUCTS
#include "kernels/ops/depthwise/quads_gpu.cl"
#endif
#if BYTE_ROWS
#include "kernels/ops/depthwise/byte_rows_gpu.cl"
#elif !NHWC && !BYTE_PRODUCTS
#include "kernels/ops/depthwise/nchw_gpu.cl"
#endif
#if defined(LANES) || FLAT_ROWS
#include "kernels/ops/depthwise/tile_gpu.cl"
#if BYTE_PRODUCTS
#include "kernels/ops/depthwise/bytes_gpu.cl"
#else
#include "kernels/ops/depthwise/floats_gpu.cl"
#endif
#endif
#if FLAT_ROWS
#include "kernels/ops/depthwise/flat_gpu.cl"
#endif
#endif

#if !CPU && defined(LANES)
#define DEFINE_KERNEL(name, rows, columns, lanes, broadcast)                                      \
  KERNEL name(BUFFERS, DepthwiseParams p, long first_group) {                                     \
    look_ahead(x, GROUP_ID, p.ahead);                                                             \
    if (ITEM_ID >= (index_t)p.items) return;                                                      \
    compute_tile(PASS_BUFFERS, place_of(ITEM_ID, &p), (Tile){rows, columns, lanes, broadcast}, 0, \
                 &p);                                                                             \
  }
// Any channels, multiplier and weights layout.
DEFINE_KERNEL(depthwise_singles, SINGLE_ROWS, SINGLE_COLUMNS, 1, false)
#if LANES > 1
// Weights in 1hwo, multiplier 1, and a multiple of LANES channels.
DEFINE_KERNEL(depthwise_vectors, ROWS, COLUMNS, LANES, false)
// Weights in 1hwo, and a multiplier that is a multiple of LANES.
DEFINE_KERNEL(depthwise_fanned, ROWS, COLUMNS, LANES, true)
#endif
#endif

// Rewrites oihw weights as 1hwo or the reverse, for the kernels that read only one of the two.
KERNEL reorder_weights(global const w_t* restrict weights, global w_t* restrict reordered,
                       DepthwiseParams params, long first_group) {
  const DepthwiseParams* const p = &params;
  const index_t filters = (index_t)p->c.filters, taps = (index_t)(p->rows.taps * p->columns.taps);
  if (ITEM_ID >= filters) return;
  for (index_t t = 0; t < taps; ++t) {
    reordered[NHWC ? t * filters + ITEM_ID : ITEM_ID * taps + t] = *WEIGHT_AT(ITEM_ID, t);
  }
}
