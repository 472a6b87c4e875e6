// pointwise_conv on a GPU: the tiled product, on the pixels of x as they lie.

#include "kernels/convolution/fetch_gpu.cl"
#include "kernels/ops/pointwise/dense.cl"
#include "kernels/ops/pointwise/few.cl"
#include "kernels/ops/pointwise/long_sums.cl"

typedef struct {
  global const bits_t* x;  // In nchw, from the item's own pixel on.
  index_t first_pixel;
} Reader;

INLINE void start_reading(Reader* reader, global const x_t* x, index_t first_pixel,
                          index_t filter_group, const int n, const ProductParams* p) {
  const index_t own_pixel = MIN(first_pixel + LOCAL_ID % (SIDE * n), (index_t)p->pixels - 1);
  reader->x =
      (global const bits_t*)x + (NHWC ? 0 : pixel_start(own_pixel, (index_t)p->channels, p));
  reader->first_pixel = first_pixel;
}

// Fetches channels of one pixel of x (nchw).
INLINE void fetch_planes(bits_t* bits, global const bits_t* pixel, index_t first_channel,
                         const int n, bits_t fill, const ProductParams* p) {
  UNROLL for (int i = 0; i < 4 * FETCHES(8); ++i) {
    const index_t c = first_channel + (LOCAL_ID + i * GROUP_SIZE) / (SIDE * n);
    if (i < 4 * FETCHES(n)) bits[i] = c < (index_t)p->channels ? pixel[c * STEP] : fill;
  }
}

INLINE void fetch_x(bits_t* bits, const Reader* reader, index_t first_channel, const int n,
                    bits_t fill, const ProductParams* p) {
  if (NHWC)
    fetch_rows(bits, reader->x, reader->first_pixel, (index_t)p->pixels, first_channel, n, fill, p);
  if (!NHWC) fetch_planes(bits, reader->x, first_channel, n, fill, p);
}

#include "kernels/convolution/product_gpu.cl"
