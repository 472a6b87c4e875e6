// A filter on a GPU. An item takes one tile. The items of a group take the same few channels of
// neighbouring rows, so that the nearest cache holds the pixels that they share.

#include "kernels/common/types.cl"

#define LANES 4
typedef STORED(X) x_t;
#include "kernels/ops/filter/tile.cl"

KERNEL filter(global const x_t* restrict x, global const x_t* restrict weights,
              global const x_t* restrict bias, global x_t* restrict y, FilterParams p,
              long first_group) {
  const FilterWindow* const f = &p.window;
  index_t image = ITEM_ID;
  if (image >= (index_t)p.items) return;
  const index_t vector = peel(&image, p.block), row = peel(&image, f->down.y_length);
  const index_t c = (peel(&image, p.blocks) * (index_t)p.block.value + vector) * LANES;
  const index_t left = peel(&image, p.tiles) * FILTER_PIXELS;
  const index_t channels = f->channels, width = f->across.y_length.value;

  floatv sums[FILTER_PIXELS];
  x += image * (index_t)f->down.x_length * (index_t)f->across.x_length * channels + c;
  filter_tile(sums, x, weights + c, bias + c, row, left, TAPS, STRIDE, f);
  y += ((image * (index_t)f->down.y_length.value + row) * width + left) * channels + c;
  UNROLL for (int j = 0; j < FILTER_PIXELS; ++j) {
    if (left + j >= width) continue;
    const floatv v = activated(sums[j], FUNCTION, &f->activation);
    STORE_ALIGNED(STORED(X), LANES, ENCODE(X, LANES, v), y + j * channels);
  }
}
