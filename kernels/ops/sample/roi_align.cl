// Pools of bilinear samples from boxes. A sample more than a pixel outside its picture is zero.

#include "kernels/ops/sample/params.h"
#include "kernels/sweep/sweep.cl"

// Along one axis, a bin has `samples`. Only `count` from number `first` on can be in the picture.
typedef struct {
  number_t start, size, samples, first;
  int count;
} Bin;

INLINE Bin bin_of(number_t from, number_t to, index_t index, index_t bins, int length,
                  const RoiAlignParams* p) {
  const number_t shift = p->half_pixel ? 0.5f : 0;
  from = from * p->scale - shift;
  const number_t extent = to * p->scale - shift - from;
  Bin bin;
  bin.size = (p->half_pixel ? extent : MAX(extent, 1)) / bins;
  bin.start = from + index * bin.size;
  bin.samples = p->samples > 0 ? p->samples : MAX(ceil(bin.size), 0);
  bin.first = 0;
  bin.count = (int)p->samples;
  if (p->samples == 0) {
    // Two samples are over half a pixel apart, so a box of any size takes a bounded time.
    bin.first = MAX(floor((-1 - bin.start) / bin.size * bin.samples) - 1, 0);
    bin.count = (int)MIN(MAX(bin.samples - bin.first, 0), 2 * length + 8);
  }
  return bin;
}

// Between the pixels `low` and `high`.
typedef struct {
  bool present;
  int low, high;
  number_t rest;
} Sample;

INLINE Sample sample_of(Bin bin, int i, int length) {
  const number_t at = bin.start + (bin.first + i + 0.5f) * bin.size / bin.samples;
  const number_t within = MIN(MAX(at, 0), length - 1);
  const int low = (int)within;
  const Sample sample = {at >= -1 && at <= length, low, MIN(low + 1, length - 1), within - low};
  return sample;
}

KERNEL roi_align(global const x_t* restrict x, global const number_t* restrict boxes,
                 global const long* restrict pictures, global x_t* restrict y, global int* faults,
                 RoiAlignParams p, long first_group) {
  const index_t channels = (index_t)p.sweep.width;
  const int height = (int)p.height, width = (int)p.width;
  FOR_EACH_STRETCH(s, p.sweep) {
    index_t job = s.row;
    const index_t column = peel(&job, p.columns), row = peel(&job, p.rows);
    const index_t number = peel(&job, p.boxes);
    long picture = pictures[job * (index_t)p.pictures_stride + number];
    if (picture < 0 || picture >= p.pictures) {
      atomic_or(faults + job, 1);
      picture = 0;
    }
    global const number_t* box = boxes + job * (index_t)p.boxes_stride + number * 4;
    const Bin down = bin_of(box[1], box[3], row, (index_t)p.rows.value, height, &p);
    const Bin across = bin_of(box[0], box[2], column, (index_t)p.columns.value, width, &p);
    const index_t base = job * (index_t)p.x_stride + (index_t)picture * height * width * channels;
    const number_t samples = down.samples * across.samples;
    const bool all = samples > 0 && down.count == down.samples && across.count == across.samples;
    FOR_EACH_VECTOR(channel, s) {
      numberv result = p.maximum && all ? (number_t)LOWEST_NUMBER : 0;
      NO_UNROLL for (int i = 0; i < down.count; ++i) {
        const Sample v = sample_of(down, i, height);
        NO_UNROLL for (int j = 0; j < across.count; ++j) {
          const Sample u = sample_of(across, j, width);
          UNROLL for (int corner = 0; corner < 4; ++corner) {
            const index_t pixel =
                (index_t)(corner & 2 ? v.high : v.low) * width + (corner & 1 ? u.high : u.low);
            numberv term = 0;
            if (v.present && u.present) {
              term = (corner & 2 ? v.rest : 1 - v.rest) * (corner & 1 ? u.rest : 1 - u.rest) *
                     load_x(x, base + pixel * channels + channel, (index_t)p.end);
            }
            result = p.maximum ? (above(term, result) ? term : result) : result + term;
          }
        }
      }
      if (!p.maximum) result /= MAX(samples, 1);
      store_x(result, y + s.row * channels + channel, s.stop - channel);
    }
  }
}
