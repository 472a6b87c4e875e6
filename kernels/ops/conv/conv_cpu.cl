// conv on a CPU: the tiled product, whose panels are gathered from the windows of its pixels.

#include "kernels/convolution/panel_cpu.cl"
#include "kernels/ops/conv/reorder.cl"
#include "kernels/ops/conv/taps.cl"

// The windows of 8 pixels.
typedef struct {
  index_t starts[8];
  index_t tops[8];
  index_t lefts[8];
} Reader;

INLINE void start_reading(Reader* reader, index_t first_pixel, index_t filter_group,
                          const ConvParams* p) {
  NO_UNROLL for (int i = 0; i < 8; ++i) {
    const Window window = window_of(first_pixel + i, filter_group, p);
    reader->starts[i] = window.start;
    reader->tops[i] = window.top;
    reader->lefts[i] = window.left;
  }
}

INLINE long8 lanes_into_picture(long8 places, const ConvAxis* axis, int mode) {
  index_t lanes[8];
  vstore8(places, 0, lanes);
  NO_UNROLL for (int i = 0; i < 8; ++i) lanes[i] = into_picture(lanes[i], axis, mode);
  return vload8(0, lanes);
}

INLINE long8 clamp_lanes(long8 v, long least, long most) {
  v = MAX(v, (long8)least);
  return MIN(v, (long8)most);
}

// Copies `count` channels of one tap, from that of `term` on.
INLINE void read_tap(global const x_t* x, const Reader* reader, Term term, int count, sum8* panel,
                     const ConvParams* p) {
  const index_t height = p->rows.x_length, width = p->columns.x_length;
  long8 rows = vload8(0, reader->tops) + term.down, columns = vload8(0, reader->lefts) + term.right;
  long8 outside = rows < 0 | rows >= height | columns < 0 | columns >= width;
  if (p->pad_mode != CONSTANT && any(outside)) {
    rows = lanes_into_picture(rows, &p->rows, p->pad_mode);
    columns = lanes_into_picture(columns, &p->columns, p->pad_mode);
    outside = 0;
  }
  if (all(outside)) {  // As always if x is empty.
    for (int c = 0; c < count; ++c) panel[2 * c] = 0;
    return;
  }
  // A lane in the border reads some pixel of its own picture, and is then cleared. Running over the
  // end of a row keeps the lanes side by side, so that nchw still takes one load.
  const long8 pixels =
      clamp_lanes(clamp_lanes(rows, -1, height) * width + columns, 0, X_PLANE(p) - 1);
  index_t starts[8];
  vstore8(vload8(0, reader->starts) + pixels * PIXEL_STEP(p), 0, starts);
  pack(x + term.channel * CHANNEL_STEP(p), starts, CHANNEL_STEP(p), count, panel, &p->product);
  if (!any(outside)) return;
#if KIND(X) == DOUBLE
  const long8 clear = outside;
#else
  const int8 clear = convert_int8(outside);
#endif
  for (int c = 0; c < count; ++c) panel[2 * c] = clear ? (sum8)0 : panel[2 * c];
}

INLINE void read_panel(global const x_t* x, const Reader* reader, index_t first_term, int count,
                       sum8* panel, const ConvParams* p) {
  for (int done = 0; done < count;) {
    const Term term = term_of(first_term + done, p);
    const int run = MIN(count - done, p->group_channels.value - term.channel);
    read_tap(x, reader, term, run, panel + 2 * done, p);
    done += run;
  }
}

#include "kernels/convolution/product_cpu.cl"
