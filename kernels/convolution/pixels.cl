// Where a pixel's values lie.

#include "kernels/convolution/arithmetic.cl"
#include "kernels/convolution/product_params.h"

// From one channel of a pixel to the next.
#define STEP (NHWC ? 1 : (index_t)p->plane.value)

// The offset of a pixel's first value, in a tensor with `depth` values for each pixel.
INLINE index_t pixel_start(index_t pixel, index_t depth, const ProductParams* p) {
  if (NHWC) return pixel * depth;
  const index_t within = peel(&pixel, p->plane);
  return pixel * depth * STEP + within;
}
