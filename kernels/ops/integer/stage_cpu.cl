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

INLINE void stage_window(uchar* to, const Source* s, Origin origin, const Params* p) {
  const index_t channels = p->channels.value, taps = p->across.taps.value, run = taps * channels;
  const bool joined = p->across.dilation == 1 && p->a_pixel == channels && origin.x >= 0 &&
                      origin.x + taps <= p->across.pixels;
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

// Zeros follow each row's terms, and fill the last tile.
static __attribute__((noinline)) void stage_rows(uchar* restrict stage, int* restrict sums,
                                                 index_t pitch, Source source, index_t top,
                                                 int count, const Params* restrict p) {
  const int whole = (count + INTEGER_TILE_ROWS - 1) / INTEGER_TILE_ROWS * INTEGER_TILE_ROWS;
  NO_UNROLL for (int r = 0; r < count; ++r) {
    if (p->windowed) {
      stage_window(stage + r * pitch, &source, origin_of(top + r, p), p);
    } else {
      copy_run(stage + r * pitch, &source, (top + r) * p->a_pixel, p->depth);
    }
    if (p->has_b_zero && p->depth < pitch) *(line_t*)(stage + r * pitch + p->depth) = 0;
  }
  fill_run(stage + count * pitch, 0, (whole - count) * pitch);
  if (!p->has_b_zero) return;
  NO_UNROLL for (int r = 0; r < whole; ++r) sums[r] = sum_of_row(stage + r * pitch, pitch);
}
