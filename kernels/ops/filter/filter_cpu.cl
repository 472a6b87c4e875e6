// A filter on a CPU. An item takes a run of pixels, a tile at a time.

#include "kernels/common/types.cl"

#define LANES 16
typedef STORED(X) x_t;
#include "kernels/ops/filter/stage_cpu.cl"

KERNEL filter(global const x_t* restrict x, global const x_t* restrict weights,
              global const x_t* restrict bias, global x_t* restrict y, FilterParams p,
              long first_group) {
  float stage[FILTER_PIXELS * 256] __attribute__((aligned(64)));
  const index_t channels = p.window.channels, end = MIN((GROUP_ID + 1) * p.per_item, p.pixels);
  for (index_t pixel = GROUP_ID * p.per_item, count; pixel < end; pixel += count) {
    index_t row = pixel;
    const index_t left = peel(&row, p.window.across.y_length);
    count = MIN(p.window.across.y_length.value - left, MIN(end - pixel, FILTER_PIXELS));
    for (index_t next = 0; next < channels; next += 256) {
      // Every part has a whole vector to store.
      const index_t first = MIN(next, channels - LANES);
      const int width = MIN(channels - first, 256), pitch = (width + LANES - 1) / LANES * LANES;
      const Filtering part = {x, weights, bias, first, width, pitch, &p.window};
      for (int j = 0; j < count; ++j) {
        NO_UNROLL for (int c = 0; c < width; c += LANES)
            fetch_ahead(y + (pixel + j) * channels + first + c, 1);
      }
      filter_pixels(stage, &part, pixel, count);
      for (int j = 0; j < count; ++j) {
        NO_UNROLL for (int done = 0; done < width; done += LANES) {
          const int c = MIN(done, width - LANES);
          const floatv v = with_one_nan(vload16(0, stage + j * pitch + c));
          vstore16(ENCODE(X, 16, v), 0, y + (pixel + j) * channels + first + c);
        }
      }
    }
  }
}
