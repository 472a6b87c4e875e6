// Filters into private memory on a CPU. From there the results are stored, or multiplied at once.

#include "kernels/ops/filter/tile_cpu.cl"

typedef struct {
  global const x_t *x, *weights, *bias;
  index_t first;  // Channel.
  int channels;   // At most 256.
  index_t pitch;  // From one pixel of the stage to the next, in whole vectors.
  const FilterWindow* f;
} Filtering;

// The last vector ends at the last channel, and so may overlap the one before it.
INLINE void filter_channels(float* stage, const Filtering* s, const Patch* patch, int count,
                            const int taps, const int stride, const int ends) {
  const FilterWindow* const f = s->f;
  const bool clips = only_clips(&f->activation);
  const tilev least = clips ? f->activation.least : -INFINITY;
  const tilev most = clips ? f->activation.most : INFINITY;
  NO_UNROLL for (index_t done = 0; done < s->channels; done += TILE_LANES) {
    const index_t c = MIN(s->first + done, f->channels - TILE_LANES);
    tilev sums[FILTER_PIXELS];
    FOR_PIXELS(j) sums[j] = LOAD_CHANNELS(s->bias + c);
    filter_tile(sums, patch, c, taps, stride, ends, f->scale);
    FOR_PIXELS(j) {
      if (j >= count) continue;
      const tilev v = sums[j] < least ? least : sums[j];
      STORE(TILE_LANES, v > most ? most : v, stage + j * s->pitch + c - s->first);
    }
  }
}

// `count` pixels of one row.
INLINE void filter_run(float* stage, const Filtering* s, index_t image, index_t row, index_t left,
                       int count, const int taps, const int stride) {
  const FilterWindow* const f = s->f;
  const index_t channels = f->channels, width = f->across.x_length, height = f->down.x_length;
  const index_t top = row * (index_t)f->down.stride - (index_t)f->down.before, line = MAX(top, 0);
  const index_t first = left * stride - (index_t)f->across.before;
  const int pixels = PATCH_PIXELS(taps, stride), ends = taps / 2;
  const int begin = clamp(-first, 0L, (index_t)pixels),
            end = clamp(width - first, 0L, (index_t)pixels);
  const Patch patch = {s->x + ((image * height + line) * width + first) * channels,
                       s->weights + (line - top) * taps * channels,
                       MIN(top + (index_t)f->down.taps, height) - line,
                       channels,
                       width * channels,
                       (1 << end) - 1 >> begin << begin};
  if (begin <= ends && end >= pixels - ends) {
    filter_channels(stage, s, &patch, count, taps, stride, ends);
  } else {
    filter_channels(stage, s, &patch, count, taps, stride, pixels);
  }
}

#define DEFINE_FILTER(taps, stride)                                                   \
  static __attribute__((noinline)) void filter_##taps##_##stride(                     \
      float* restrict stage, const Filtering* restrict s, index_t image, index_t row, \
      index_t left, int count) {                                                      \
    filter_run(stage, s, image, row, left, count, taps, stride);                      \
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
