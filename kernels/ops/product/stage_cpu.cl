// Copies a part of the rows of a to private memory, as numbers side by side. That is all that the
// CPU's product knows of views, windows and borders.

#include "kernels/ops/product/rows.cl"

// A row is written from left to right in whole vectors, so the last may run over by one.
#define STAGE_PITCH (PRODUCT_DEPTH + 16)

INLINE void stage_zeros(sum_t* to, int count) {
  NO_UNROLL for (int i = 0; i < count; i += 8) vstore8((VEC(SUM, 8))0, 0, to + i);
}

INLINE void stage_run(sum_t* restrict to, global const x_t* restrict a, index_t place, int count,
                      const Params* p) {
  if (p->a_step == 1 && place + count + 16 <= p->a_count) {
    NO_UNROLL for (int i = 0; i < count; i += 16) {
      vstore16(VALUE_OF(16, vload16(0, a + place + i)), 0, to + i);
    }
  } else {
    NO_UNROLL for (int i = 0; i < count; ++i) to[i] = VALUE_OF(1, a[place + i * p->a_step]);
  }
}

INLINE void stage_rows(sum_t* stage, global const x_t* a, const Row* rows, int row_count,
                       index_t first, int depth, const Params* p) {
  const index_t channels = p->channels.value, joined = p->joined_taps, run = joined * channels;
  index_t number = first / run;
  for (index_t start = first - number * run, done = 0; done < depth; start = 0, ++number) {
    const int count = MIN(run - start, depth - done);
    const Tap tap = tap_at(number * joined, p);
    NO_UNROLL for (int r = 0; r < row_count; ++r) {
      sum_t* const to = stage + r * STAGE_PITCH + done;
      const index_t pixel = rows[r].origin[0] + tap.shift[0], pixels = p->window[0].pixels;
      // The part of the run that lies inside the image.
      int begin = 0, end = count;
      if (!TAP_IS_INSIDE(rows[r], tap, 1) || !TAP_IS_INSIDE(rows[r], tap, 2)) {
        end = 0;
      } else if (pixel < 0 || pixel + joined > pixels) {
        begin = clamp(clamp(-pixel, 0L, joined) * channels - start, 0L, (index_t)count);
        end = clamp(clamp(pixels - pixel, 0L, joined) * channels - start, 0L, (index_t)count);
        stage_zeros(to, begin);
      }
      if (begin < end) {
        stage_run(to + begin, a, rows[r].a + tap.a + (start + begin) * p->a_step, end - begin, p);
      }
      stage_zeros(to + end, count - end);
    }
    done += count;
  }
}
