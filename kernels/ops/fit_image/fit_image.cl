// Scales an image across and then down, with a result of 8 bits after each pass, as Pillow does.
// All is named as in the sheet, which may hold the image transposed.
// A table then gives the element for each grey level. Y stands for the elements' bits.

#include "kernels/common/types.cl"
#include "kernels/ops/fit_image/params.h"

#define FOR_RUN(i) UNROLL for (int i = 0; i < FIT_RUN; ++i)

// The channels of FIT_RUN pixels.
INLINE int16 read_run(global const int* from) {
#if CPU
  return convert_int16(vload16(0, (global const uchar*)from));
#else
  return convert_int16(as_uchar16(vload4(0, from)));
#endif
}

INLINE int16 levels_of(int16 sums) {
  const int16 levels = (sums + (1 << (FIT_FRACTION_BITS - 1))) >> FIT_FRACTION_BITS;
  return levels < 0 ? 0 : levels > 255 ? 255 : levels;
}

KERNEL fit_across(global const int* restrict sheets, global int* restrict narrowed, FitParams p,
                  long first_group) {
  index_t job = ITEM_ID;
  const index_t first = peel(&job, p.column_items), top = peel(&job, p.bands) * FIT_RUN;
  if (job >= p.jobs) return;
  global const int* const sheet = sheets + job * p.sheet_words;
  const FitHeader h = *(global const FitHeader*)sheet;
  if (top >= h.rows) return;
  const index_t pitch = p.runs.value * FIT_RUN;
  global int* const to = narrowed + (job * p.bands.value * FIT_RUN + top) * pitch;
  global const int* rows[FIT_RUN];
  FOR_RUN(r) rows[r] = sheet + h.pixels + MIN(top + r, h.rows - 1) * h.pitch;

  for (index_t column = first; column < pitch; column += p.column_items.value) {
    const bool covered = inside(column - h.across.start, h.across.count);
    global const int* const entry =
        sheet + h.across.table + (covered ? column - h.across.start : 0) * h.across.entry;
    int16 sums[FIT_RUN];
    FOR_RUN(r) sums[r] = 0;
    NO_UNROLL for (index_t t = 0; t < entry[1]; t += FIT_RUN) {
      const int4 w = vload4(0, entry + 2 + t);
      const int16 weights = (int16)(w.xxxx, w.yyyy, w.zzzz, w.wwww);
      FOR_RUN(r) sums[r] += read_run(rows[r] + entry[0] + t) * weights;
    }
    const int16 upper = (int16)(sums[0].lo + sums[0].hi, sums[1].lo + sums[1].hi);
    const int16 lower = (int16)(sums[2].lo + sums[2].hi, sums[3].lo + sums[3].hi);
    const int16 all = (int16)(upper.s012389ab + upper.s4567cdef, lower.s012389ab + lower.s4567cdef);
    const int4 pixels = as_int4(convert_uchar16(levels_of(all)));
    to[column] = pixels.x, to[column + pitch] = pixels.y;
    to[column + 2 * pitch] = pixels.z, to[column + 3 * pitch] = pixels.w;
  }
}

KERNEL fit_down(global const int* restrict sheets, global const int* restrict narrowed,
                global const uint* restrict elements, global STORED(Y) * restrict y, FitParams p,
                long first_group) {
  index_t job = ITEM_ID;
  const index_t first = peel(&job, p.run_items), row = peel(&job, p.height);
  if (job >= p.jobs) return;
  global const int* const sheet = sheets + job * p.sheet_words;
  const FitHeader h = *(global const FitHeader*)sheet;
  const bool row_covered = inside(row - h.down.start, h.down.count);
  global const int* const entry =
      sheet + h.down.table + (row_covered ? row - h.down.start : 0) * h.down.entry;
  const index_t pitch = p.runs.value * FIT_RUN, taps = row_covered ? entry[1] : 0;
  global const int* const from = narrowed + (job * p.bands.value * FIT_RUN + entry[0]) * pitch;
  y += job * p.height.value * p.width * p.channels + row * p.row_step;

  for (index_t left = first * FIT_RUN; left < pitch; left += p.run_items.value * FIT_RUN) {
    int16 sums = 0;
    NO_UNROLL for (index_t t = 0; t < taps; ++t) {
      sums += read_run(from + t * pitch + left) * entry[2 + t];
    }
    int levels[4 * FIT_RUN];
    vstore16(levels_of(sums), 0, levels);
    FOR_RUN(i) UNROLL for (int c = 0; c < 3; ++c) {
      if (left + i >= p.width || c >= p.channels) continue;
      const bool covered = row_covered && inside(left + i - h.across.start, h.across.count);
      const int level = !covered ? p.fill : p.reversed ? levels[4 * i + 2 - c] : levels[4 * i + c];
      y[(left + i) * p.pixel_step + c * p.channel_step] = elements[256 * c + level];
    }
  }
}
