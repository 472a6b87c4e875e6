// resize for pixels of many channels and few taps, straight from x. On a GPU a team takes one pixel
// of y, or with antialiasing a part of it. On a CPU an item takes several, each in vectors.

#include "kernels/ops/resize/numbers.cl"

#if CPU
#define WIDTH LANES
#define STEP LANES
#else
#define WIDTH 1
#define STEP PIXEL_TEAM
#endif
typedef VEC(NUMBER, WIDTH) realv;

#define ADD_VALUE(from, weight, sum) \
  ADD_PRODUCT(X, VALUE(WIDTH, LOAD(WIDTH, from)), (realv)(weight), sum)

// What a pixel of y reads.
typedef struct {
  global const x_t* x;
  index_t channels, x_row;
  int rows, columns;
  global const real *down, *across;
} Taps;

// The usual case. A tap that does not exist must not count, since a float may be infinite.
INLINE void blend_two_by_two(global x_t* y, Taps taps, index_t member) {
  const bool below = taps.rows > 1, beside = taps.columns > 1;
  const VEC(NUMBER, 2) down = vload2(0, taps.down), across = vload2(0, taps.across);
  global const x_t* const tops[2] = {taps.x, taps.x + (beside ? taps.channels : 0)};
  const index_t lower = below ? taps.x_row : 0;
  const index_t ahead = 2048 / BYTES(X);  // From a load to the one that it asks the cache for.
  _Pragma("unroll 4") for (index_t next = member; next < taps.channels; next += STEP) {
    const index_t c = CPU ? MIN(next, taps.channels - WIDTH) : next;  // The last vector overlaps.
    if (CPU) {
      fetch_ahead(tops[1] + lower + c + MAX(2 * taps.channels, ahead), 1);
      fetch_ahead(y + c + ahead, 1);
    }
    realv sums[2];
    UNROLL for (int i = 0; i < 2; ++i) {
      const realv upper = ADD_VALUE(tops[i] + c, down.x, (realv)ZERO);
      const realv both = ADD_VALUE(tops[i] + lower + c, down.y, upper);
      sums[i] = below ? both : upper;
    }
    const realv left = ADD_PRODUCT(X, sums[0], (realv)across.x, (realv)ZERO);
    const realv sum = beside ? ADD_PRODUCT(X, sums[1], (realv)across.y, left) : left;
    STORE(WIDTH, FINISH(WIDTH, sum), y + c);
  }
}

// On a GPU, for one part of the channels. Each weight serves PIXEL_STEPS of them. The last part
// reads some of the one before it, so a pixel must have a whole part.
INLINE void blend_taps(global x_t* y, Taps taps, index_t part, index_t member) {
#define FOR_STEPS UNROLL for (int k = 0; k < PIXEL_STEPS; ++k)
  const index_t own = part * PIXEL_STEPS * STEP;
  const index_t c = MIN(own, taps.channels - PIXEL_STEPS * STEP) + member;
  realv sums[PIXEL_STEPS];
  FOR_STEPS sums[k] = ZERO;
  NO_UNROLL for (int j = 0; j < taps.columns; ++j) {
    global const x_t* from = taps.x + j * taps.channels + c;
    realv column[PIXEL_STEPS];
    FOR_STEPS column[k] = ZERO;
    _Pragma("unroll 2") for (int i = 0; i < taps.rows; ++i, from += taps.x_row) {
      FOR_STEPS column[k] = ADD_VALUE(from + k * STEP, taps.down[i], column[k]);
    }
    FOR_STEPS sums[k] = ADD_PRODUCT(X, column[k], (realv)taps.across[j], sums[k]);
  }
  FOR_STEPS if (c + k * STEP >= own) STORE(WIDTH, FINISH(WIDTH, sums[k]), y + c + k * STEP);
}

KERNEL resize_pixels(TILE_BUFFERS, ResizeTileParams p, long first_group) {
  if (p.rows == 0) return;
  const index_t channels = (index_t)p.across.inner.value, count = CPU ? p.pixels : 1;
  index_t first = CPU ? GROUP_ID * count : ITEM_ID / PIXEL_TEAM;
  const index_t part = CPU ? 0 : peel(&first, p.parts);
  for (index_t pixel = first; pixel < first + count; ++pixel) {
    index_t row = pixel, place;
    const index_t column = peel(&row, p.across.y_length);
    if (row >= (index_t)p.rows) return;
    const index_t top = first_tap_of(row, down_spans, &place, &p.down);
    const Taps taps = {x + top + (index_t)across_spans[column].x * channels,
                       channels,
                       (index_t)p.down.inner.value,
                       down_spans[place].y,
                       across_spans[column].y,
                       down_weights + place * (index_t)p.down.taps,
                       across_weights + column * (index_t)p.across.taps};
    const index_t member = CPU ? 0 : ITEM_ID % PIXEL_TEAM;
    if (CPU || p.down.taps == 2) {  // Antialiasing has room for more.
      blend_two_by_two(y + pixel * channels, taps, member);
    } else {
      blend_taps(y + pixel * channels, taps, part, member);
    }
  }
}
