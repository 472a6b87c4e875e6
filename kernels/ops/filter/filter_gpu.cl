// A filter on a GPU. An item keeps the weights of LANES channels and a tile of ROWS x COLUMNS sums
// for each in registers, and reads each pixel of x once for all the sums that it touches.

#include "kernels/activation/activation.cl"
#include "kernels/common/addresses.cl"
#include "kernels/common/lookahead.cl"
#include "kernels/ops/filter/params.h"

typedef STORED(X) x_t;

#define LINES ((ROWS - 1) * DOWN_STRIDE + DOWN_TAPS)
#define PIXELS ((COLUMNS - 1) * STRIDE + TAPS)
#define FOR_EACH(i, count) UNROLL for (int i = 0; i < (count); ++i)

KERNEL filter(global const x_t* restrict x, global const x_t* restrict weights,
              global const x_t* restrict bias, global x_t* restrict y, FilterParams p,
              long first_group) {
  const FilterWindow* const f = &p.window;
  look_ahead(x, GROUP_ID, p.ahead);
  index_t image = ITEM_ID;
  if (image >= (index_t)p.items) return;
  const index_t c = peel(&image, p.vectors) * LANES;
  const index_t left = peel(&image, p.column_tiles) * COLUMNS;
  const index_t top = peel(&image, p.row_tiles) * ROWS;
  const index_t channels = f->channels, height = f->down.x_length, width = f->across.x_length;

  floatv w[DOWN_TAPS * TAPS], sums[ROWS][COLUMNS];
  FOR_EACH(t, DOWN_TAPS * TAPS) {
    w[t] = READ_FLOATS(LANES, ADVANCE(weights + c, t, channels), true);
    if (BYTES(X) == 2) w[t] *= f->scale;
  }
  const floatv start = READ_FLOATS(LANES, bias + c, true);
  FOR_EACH(r, ROWS) FOR_EACH(j, COLUMNS) sums[r][j] = start;

  const index_t first_line = top * DOWN_STRIDE - (index_t)f->down.before;
  const index_t first = left * STRIDE - (index_t)f->across.before;
  x += ((image * height + first_line) * width + first) * channels + c;
  FOR_EACH(line, LINES) {
    floatv v[PIXELS];
    FOR_EACH(i, PIXELS) {
      v[i] = READ_FLOATS(LANES, ADVANCE(ADVANCE(x, i, channels), line, width * channels),
                         inside(first_line + line, height) & inside(first + i, width));
    }
    FOR_EACH(r, ROWS) FOR_EACH(t, TAPS) FOR_EACH(j, COLUMNS) {
      const int tap = line - r * DOWN_STRIDE;
      if (tap < 0 || tap >= DOWN_TAPS) continue;
      sums[r][j] = MAD(v[j * STRIDE + t], w[tap * TAPS + t], sums[r][j]);
    }
  }

  const index_t rows = f->down.y_length.value, columns = f->across.y_length.value;
  y += ((image * rows + top) * columns + left) * channels + c;
  FOR_EACH(r, ROWS) FOR_EACH(j, COLUMNS) sums[r][j] = applied(sums[r][j], FUNCTION, &f->activation);
  if (RESCALES) FOR_EACH(r, ROWS) FOR_EACH(j, COLUMNS) {
      sums[r][j] = MAD(sums[r][j], f->activation.scale, f->activation.shift);
    }
  FOR_EACH(r, ROWS) FOR_EACH(j, COLUMNS) {
    global x_t* const to = ADVANCE(ADVANCE(y, j, channels), r, columns * channels);
    if (top + r < rows && left + j < columns) WRITE_FLOATS(LANES, sums[r][j], to);
  }
}
