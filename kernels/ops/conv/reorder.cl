// Turns oihw weights into ohwi, for callers that have not packed them.

#include "kernels/convolution/arithmetic.cl"
#include "kernels/ops/conv/params.h"

// An item moves one filter on a CPU, and one weight on a GPU.
KERNEL conv_reorder(global const w_t* restrict oihw, global w_t* restrict ohwi, ConvParams p,
                    long first_group) {
  const index_t filters = (index_t)p.product.c.filters, terms = (index_t)p.product.channels;
  const index_t channels = (index_t)p.group_channels.value;
  const index_t taps = (index_t)p.rows.taps.value * (index_t)p.columns.taps.value;
#if CPU
  if (ITEM_ID >= filters) return;
  const index_t start = ITEM_ID * terms;
  for (index_t tap = 0; tap < taps; ++tap) {
    for (index_t c = 0; c < channels; ++c)
      ohwi[start + tap * channels + c] = oihw[start + c * taps + tap];
  }
#else
  if (ITEM_ID >= filters * terms) return;
  index_t rest = ITEM_ID;
  const index_t c = peel(&rest, p.group_channels);
  const index_t filter = quotient(quotient(rest, p.columns.taps), p.rows.taps);
  ohwi[ITEM_ID] = oihw[filter * terms + c * taps + (rest - filter * taps)];
#endif
}
