// pointwise_conv on a CPU: the tiled product, on the pixels of x as they lie.

#include "kernels/convolution/panel_cpu.cl"
#include "kernels/ops/pointwise/dense.cl"
#include "kernels/ops/pointwise/few.cl"
#include "kernels/ops/pointwise/long_sums.cl"

typedef struct {
  index_t starts[8];
} Reader;

INLINE void start_reading(Reader* reader, index_t first_pixel, index_t filter_group,
                          const ProductParams* p) {
  UNROLL for (int i = 0; i < 8; ++i) {
    reader->starts[i] = pixel_start(MIN(first_pixel + i, p->pixels - 1), p->channels, p);
  }
}

INLINE void read_panel(global const x_t* x, const Reader* reader, index_t first_channel, int count,
                       sum8* panel, const ProductParams* p) {
  pack(x + first_channel * STEP, reader->starts, STEP, count, panel, p);
}

#include "kernels/convolution/product_cpu.cl"
