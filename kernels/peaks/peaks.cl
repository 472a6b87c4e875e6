// Kernels that only copy, or only multiply. A CPU's wide vectors are not always its fastest, so
// each comes in two widths.

#include "kernels/common/matrix_units.cl"
#include "kernels/peaks/params.h"

#define DEFINE_PEAKS(width, n)                                                               \
  KERNEL copy_##width(global const float##n* restrict x, global float##n* restrict y,        \
                      PeakParams p, long first_group) {                                      \
    const index_t first = GROUP_ID * GROUP_SIZE * (index_t)p.steps + LOCAL_ID;               \
    for (int i = 0; i < p.steps; ++i) y[first + i * GROUP_SIZE] = x[first + i * GROUP_SIZE]; \
  }                                                                                          \
  KERNEL multiply_##width(global const float##n* x, global float##n* y, PeakParams p,        \
                          long first_group) {                                                \
    if (p.steps == 0) return;                                                                \
    const float##n factor = x[ITEM_ID];                                                      \
    float##n sums[PEAK_CHAINS], total = 0;                                                   \
    UNROLL for (int c = 0; c < PEAK_CHAINS; ++c) sums[c] = factor + (float)c;                \
    _Pragma("unroll 8") for (int i = 0; i < (int)p.steps; ++i) {                             \
      UNROLL for (int c = 0; c < PEAK_CHAINS; ++c) {                                         \
        sums[c] = ADD_PRODUCT(f32, factor, factor, sums[c]);                                 \
      }                                                                                      \
    }                                                                                        \
    UNROLL for (int c = 0; c < PEAK_CHAINS; ++c) total += sums[c];                           \
    y[ITEM_ID] = total;                                                                      \
  }

#if CPU
DEFINE_PEAKS(narrow, 8)
DEFINE_PEAKS(wide, 16)
#else
DEFINE_PEAKS(narrow, 2)
DEFINE_PEAKS(wide, 4)
#endif

#if MATRIX_UNITS
KERNEL multiply_matrices(global const uint4* x, global float4* y, PeakParams p, long first_group) {
  if (p.steps == 0) return;
  const uint4 factor = x[ITEM_ID];
  float4 sums[PEAK_CHAINS], total = 0;
  UNROLL for (int c = 0; c < PEAK_CHAINS; ++c) sums[c] = c;
  for (int i = 0; i < (int)p.steps; ++i) {
    UNROLL for (int c = 0; c < PEAK_CHAINS; ++c) sums[c] =
        add_matrix_product(factor, factor.lo, sums[c]);
  }
  UNROLL for (int c = 0; c < PEAK_CHAINS; ++c) total += sums[c];
  y[ITEM_ID] = total;
}
#endif
