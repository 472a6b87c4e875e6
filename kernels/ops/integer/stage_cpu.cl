// Copies rows of a, with all their taps, into private memory as u8. Each copy moves whole lines,
// and the next one overwrites what was too much.

#include "kernels/ops/integer/columns.cl"

typedef int16 line_t __attribute__((aligned(1), may_alias));

typedef struct {
  global const uchar* a;
  index_t room;  // From there to the end of the buffer.
  int flip;      // In each byte.
  int zero;
} Source;

INLINE void copy_run(uchar* to, const Source* s, index_t at, index_t count) {
  if (at + count + INTEGER_LINE > s->room) {
    NO_UNROLL for (index_t i = 0; i < count; ++i) to[i] = s->a[at + i] ^ (uchar)s->flip;
    return;
  }
  index_t i = 0;
  NO_UNROLL do { *(line_t*)(to + i) = *(global const line_t*)(s->a + at + i) ^ s->flip; }
  while ((i += INTEGER_LINE) < count)
    ;
}

INLINE void fill_run(uchar* to, int word, index_t count) {
  NO_UNROLL for (index_t i = 0; i < count; i += INTEGER_LINE) * (line_t*)(to + i) = word;
}

INLINE bool joins_taps(const Params* p) {
  return p->across.dilation == 1 && p->a_pixel == p->channels.value;
}

INLINE void stage_window(uchar* to, const Source* s, Origin origin, const Params* p) {
  const index_t channels = p->channels.value, taps = p->across.taps.value, run = taps * channels;
  const bool joined = joins_taps(p) && origin.x >= 0 && origin.x + taps <= p->across.pixels;
  NO_UNROLL for (index_t t = 0; t < p->down.taps.value; ++t, to += run) {
    const index_t y = origin.y + t * p->down.dilation;
    if (!inside(y, p->down.pixels)) {
      fill_run(to, s->zero, run);
    } else if (joined) {
      copy_run(to, s, place_of_pixel(origin.image, y, origin.x, p), run);
    } else {
      NO_UNROLL for (index_t u = 0; u < taps; ++u) {
        const index_t x = origin.x + u * p->across.dilation;
        if (inside(x, p->across.pixels)) {
          copy_run(to + u * channels, s, place_of_pixel(origin.image, y, x, p), channels);
        } else {
          fill_run(to + u * channels, s->zero, channels);
        }
      }
    }
  }
}

INLINE int sum_of_row(const uchar* row, index_t pitch) {
  intv sum = 0;
  NO_UNROLL for (index_t i = 0; i < pitch; i += INTEGER_LINE) {
    sum = add_byte_products(sum, *(const line_t*)(row + i), (intv)0x01010101);
  }
  const int8 eight = sum.lo + sum.hi;
  const int4 four = eight.lo + eight.hi;
  const int2 two = four.lo + four.hi;
  return two.x + two.y;
}

// Whether the rows lie one after another, and can stay so.
INLINE bool copies_at_once(const Params* p) {
  return !p->windowed && !p->has_b_zero && p->a_pixel == p->depth && p->depth % 4 == 0;
}

INLINE index_t pitch_of_stage(const Params* p) {
  return copies_at_once(p) ? p->depth : (p->depth + INTEGER_LINE - 1) / INTEGER_LINE * INTEGER_LINE;
}

// How many of `count` windows from this one on lie along its row and inside x, with each row of
// their taps in one line.
INLINE int short_windows(const Source* s, Origin origin, index_t row, int count, const Params* p) {
  const index_t taps = p->across.taps.value,
                bottom = origin.y + (p->down.taps.value - 1) * p->down.dilation;
  if (!joins_taps(p) || taps * p->a_pixel > INTEGER_LINE || origin.y < 0 || origin.x < 0 ||
      bottom >= p->down.pixels || origin.x + taps > p->across.pixels ||
      place_of_pixel(origin.image, bottom + 1, 0, p) + INTEGER_LINE > s->room) {
    return 0;
  }
  const index_t in_row = p->across.outputs.value - peel(&row, p->across.outputs);
  return MIN(MIN(count, in_row), (p->across.pixels - taps - origin.x) / p->across.stride + 1);
}

// A first layer has few channels, so the bookkeeping would cost more than the copies.
INLINE void stage_short_windows(uchar* to, index_t pitch, const Source* s, Origin origin, int count,
                                const Params* p) {
  const index_t taps = p->down.taps.value, run = p->across.taps.value * p->a_pixel;
  const index_t down = p->down.dilation * p->across.pixels * p->a_pixel,
                across = p->across.stride * p->a_pixel;
  global const uchar* from = s->a + place_of_pixel(origin.image, origin.y, origin.x, p);
  NO_UNROLL for (int r = 0; r < count; ++r, to += pitch, from += across) {
    NO_UNROLL for (index_t t = 0; t < taps; ++t) {
      if (run <= 16) {
        vstore16(vload16(0, from + t * down) ^ (uchar)s->flip, 0, to + t * run);
      } else {
        *(line_t*)(to + t * run) = *(global const line_t*)(from + t * down) ^ s->flip;
      }
    }
    if (p->has_b_zero) *(line_t*)(to + p->depth) = 0;
  }
}

// Zeros follow each row's terms, and fill the last tile.
static __attribute__((noinline)) void stage_rows(uchar* restrict stage, int* restrict sums,
                                                 index_t pitch, Source source, index_t top,
                                                 int count, const Params* restrict p) {
  const int whole = (count + INTEGER_TILE_ROWS - 1) / INTEGER_TILE_ROWS * INTEGER_TILE_ROWS;
  if (copies_at_once(p)) copy_run(stage, &source, top * pitch, count * pitch);
  NO_UNROLL for (int r = copies_at_once(p) ? count : 0, done; r < count; r += done) {
    uchar* const to = stage + r * pitch;
    const Origin origin = p->windowed ? origin_of(top + r, p) : (Origin){0, 0, 0};
    done = p->windowed ? short_windows(&source, origin, top + r, count - r, p) : 0;
    if (done > 0) {
      stage_short_windows(to, pitch, &source, origin, done, p);
      continue;
    }
    done = 1;
    if (p->windowed) {
      stage_window(to, &source, origin, p);
    } else {
      copy_run(to, &source, (top + r) * p->a_pixel, p->depth);
    }
    if (p->has_b_zero) *(line_t*)(to + p->depth) = 0;
  }
  fill_run(stage + count * pitch, 0, (whole - count) * pitch);
  if (!p->has_b_zero) return;
  NO_UNROLL for (int r = 0; r < whole; ++r) sums[r] = sum_of_row(stage + r * pitch, pitch);
}
