// Filters into private memory on a CPU. From there the results are stored, or multiplied at once.

#include "kernels/ops/filter/tile.cl"

typedef struct {
  global const x_t *x, *weights, *bias;
  index_t first;  // Channel.
  int channels;   // At most 256.
  index_t pitch;  // From one pixel of the stage to the next, in whole vectors.
  const FilterWindow* f;
} Filtering;

// `count` pixels of one row. The last vector reads the last channels, and shifts them into place.
#define DEFINE_FILTER(taps, stride)                                                         \
  static __attribute__((noinline)) void filter_##taps##_##stride(                           \
      float* restrict stage, const Filtering* restrict s, index_t image, index_t row,       \
      index_t left, int count) {                                                            \
    const FilterWindow* const f = s->f;                                                     \
    global const x_t* const x =                                                             \
        s->x + image * f->down.x_length * f->across.x_length * f->channels;                 \
    const bool clips = only_clips(&f->activation);                                          \
    const floatv least = clips ? f->activation.least : -INFINITY;                           \
    const floatv most = clips ? f->activation.most : INFINITY;                              \
    NO_UNROLL for (index_t done = 0; done < s->channels; done += LANES) {                   \
      const index_t c = MIN(s->first + done, f->channels - LANES);                          \
      floatv sums[FILTER_PIXELS];                                                           \
      filter_tile(sums, x + c, s->weights + c, s->bias + c, row, left, taps, stride, f);    \
      UNROLL for (int j = 0; j < FILTER_PIXELS; ++j) {                                      \
        if (j >= count) continue;                                                           \
        vstore16(clip_lanes(sums[j], least, most), 0, stage + j * s->pitch + c - s->first); \
      }                                                                                     \
    }                                                                                       \
  }
FOR_EACH_WINDOW(DEFINE_FILTER)

// `count` pixels of y, from the one with this number on. The stage is aligned, and has room
// for a vector before it.
INLINE void filter_pixels(float* stage, const Filtering* s, index_t number, int count) {
  const FilterWindow* const f = s->f;
  for (int done = 0, run; done < count; done += run) {
    index_t image = number + done;
    const index_t left = peel(&image, f->across.y_length), row = peel(&image, f->down.y_length);
    run = MIN(MIN(count - done, FILTER_PIXELS), f->across.y_length.value - left);
    float* const to = stage + done * s->pitch;
    const int whole = s->channels / LANES;
    for (int j = 0; j < run && s->channels % LANES != 0; ++j) {
      vstore16((floatv)0, whole, to + j * s->pitch);
    }
#define CALL_FILTER(t, step)                           \
  if (f->across.taps == t && f->across.stride == step) \
    filter_##t##_##step(to, s, image, row, left, run);
    FOR_EACH_WINDOW(CALL_FILTER)
    if (only_clips(&f->activation)) continue;
    const int vectors = (s->channels + LANES - 1) / LANES;
    const int together = s->pitch == vectors * LANES ? run : 1;
    for (int j = 0; j < run; j += together) {
      activate_vectors((floatv*)(to + j * s->pitch), together * vectors, &f->activation);
    }
  }
}
