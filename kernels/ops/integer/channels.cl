// What the depthwise convolutions of bytes share. A unit of work is ROWS by PIXELS of y, on one
// vector of channels. With WHOLE no vector passes the last channel: a CPU's last one then overlaps
// the one before, which the same item takes.

#include "kernels/ops/integer/store.cl"

typedef IntegerFilterParams Params;

#define FILTER_BUFFERS                                                                           \
  INTEGER_BUFFERS, global const short* restrict weights, global const int* restrict weight_sums, \
      global y_t* restrict y

#define UNITS (CPU ? (index_t)p->units_per_item : 1)
#define FOR_EACH_UNIT(unit)                                                                  \
  NO_UNROLL for (index_t unit = ITEM_ID * UNITS, end = MIN(unit + UNITS, (index_t)p->units); \
                 unit < end; ++unit)

// One vector of channels of one image.
typedef struct {
  global const uchar* x;
  index_t room;  // From there to the end of the buffer.
  global const short* weights;
  int count;
  intv zero, offset;
  Rescaling rescaling;
} Channels;

// A unit's first pixel, and where y has it.
typedef struct {
  index_t y, x, place;
} Corner;

INLINE intv widened(bytev bits) { return CONVERT(int, LANES, AS(STORED(X), LANES, bits)); }

INLINE Channels channels_of(global const uchar* x, global const uchar* x_zero, TERM_BUFFERS,
                            global const short* weights, global const int* weight_sums,
                            index_t unit, Corner* corner, const Params* p) {
  const index_t channels = p->channels;
  index_t channel = peel(&unit, p->vectors) * LANES;
  if (WHOLE && CPU) channel = MIN(channel, channels - LANES);
  corner->x = peel(&unit, p->tiles) * PIXELS;
  corner->y = peel(&unit, p->bands) * ROWS;
  const index_t row = unit * (index_t)p->down.outputs.value + corner->y;
  corner->place = (row * (index_t)p->across.outputs.value + corner->x) * channels + channel;
  const index_t image = peel(&unit, p->job_images), job = unit;
  const index_t start = job * (index_t)p->x_job + channel +
                        image * (index_t)p->down.pixels * (index_t)p->across.pixels * channels;
  Channels c;
  c.x = x + start, c.room = p->x_count - start;
  c.weights = weights + channel;
  c.count = WHOLE ? LANES : MIN(LANES, channels - channel);
  c.zero = widened((bytev)x_zero[job * (index_t)p->x_zero_job]);
  c.offset = first_sums(TERMS, job, channel, c.count, &p->store) -
             c.zero * load_ints(weight_sums + channel, 1, c.count);
  c.rescaling = rescaling_of(TERMS, job, channel, c.count, &p->store);
  return c;
}

INLINE intv pixel_inside(const Channels* c, index_t at) {
  if (WHOLE && !CPU) return widened(LOAD_ALIGNED(uchar, LANES, c->x + at));
  return widened(load_uchars(c->x + at, 1, WHOLE || at + LANES <= c->room ? LANES : c->count));
}

INLINE intv factors_at(const Channels* c, index_t tap, const Params* p) {
  return as_factors(load_shorts(c->weights + tap * (index_t)p->channels, 1, c->count));
}
