// Filters a run of pixels into y on a CPU, a tile at a time. The includer defines LANES and x_t.

#include "kernels/ops/filter/stage_cpu.cl"

// From the pixel of y with the number `pixel` up to `end`.
INLINE void store_filtered(global const x_t* restrict x, global const x_t* restrict weights,
                           global const x_t* restrict bias, global x_t* restrict y, index_t pixel,
                           index_t end, const FilterWindow* f) {
  float stage[FILTER_PIXELS * 256] __attribute__((aligned(64)));
  const index_t channels = f->channels;
  for (index_t count; pixel < end; pixel += count) {
    index_t row = pixel;
    const index_t left = peel(&row, f->across.y_length);
    count = MIN(f->across.y_length.value - left, MIN(end - pixel, FILTER_PIXELS));
    for (index_t next = 0; next < channels; next += 256) {
      // Every part has a whole vector to store.
      const index_t first = MIN(next, channels - LANES);
      const int width = MIN(channels - first, 256), pitch = (width + LANES - 1) / LANES * LANES;
      const Filtering part = {x, weights, bias, first, width, pitch, f};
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
