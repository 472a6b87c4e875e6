// The kernel of pointwise_conv for quantized sums too long for 32 bits.

#include "kernels/convolution/pixels.cl"

#if QUANTIZED
// One output for each item.
KERNEL pointwise_long(BUFFERS, ProductParams params, long first_group) {
  const ProductParams* const p = &params;
  const index_t channels = (index_t)p->channels;
  index_t pixel = ITEM_ID;
  const index_t f = peel(&pixel, p->filter_tiles);
  if (pixel >= (index_t)p->pixels) return;
  Filters1 filter = load_filters_1(bias, table, f, &p->c);
  global const x_t* const values = x + pixel_start(pixel, channels, p);
  long sum = filter.bias;
  for (index_t c = 0; c < channels; ++c) {
    sum += X_VALUE(1, values[c * STEP], &p->c) * W_VALUE(1, weights[f * channels + c], filter);
  }
  filter.bias = 0;
  filter.multiplier *= (float)sum;
  y[pixel_start(pixel, (index_t)p->c.filters, p) + f * STEP] = FINISH(1, 1, filter, &p->c);
}
#endif
