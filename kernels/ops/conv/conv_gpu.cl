// conv on a GPU: the tiled product, whose tiles of x are gathered from the windows of its pixels.
// Each item fetches the same places of a tile as in pointwise_conv.

#include "kernels/convolution/fetch_gpu.cl"
#include "kernels/ops/conv/reorder.cl"
#include "kernels/ops/conv/taps.cl"

// An item reads one window for each fetch in nhwc, and only one in nchw.
#define WINDOWS(n) (NHWC ? FETCHES(n) : 1)

typedef struct {
  global const bits_t* x;
  Window windows[WINDOWS(8)];
} Reader;

INLINE void start_reading(Reader* reader, global const x_t* x, index_t first_pixel,
                          index_t filter_group, const int n, const ConvParams* p) {
  reader->x = (global const bits_t*)x;
  UNROLL for (int i = 0; i < WINDOWS(8); ++i) {
    const int pixel = NHWC ? (LOCAL_ID + i * GROUP_SIZE) / 4 : LOCAL_ID % (SIDE * n);
    if (i < WINDOWS(n)) reader->windows[i] = window_of(first_pixel + pixel, filter_group, p);
  }
}

// The offset in x of a term of a window, or -1 if it is zero.
INLINE index_t locate(Window window, Term term, const ConvParams* p) {
  const index_t width = (index_t)p->columns.x_length;
  index_t row = window.top + term.down, column = window.left + term.right;
  if (p->pad_mode != CONSTANT) {
    row = into_picture(row, &p->rows, (int)p->pad_mode);
    column = into_picture(column, &p->columns, (int)p->pad_mode);
  }
  const bool valid = term.exists & inside(row, (index_t)p->rows.x_length) & inside(column, width);
  return valid ? window.start + (row * width + column) * PIXEL_STEP(p) +
                     term.channel * CHANNEL_STEP(p)
               : -1;
}

// Fetches 4 neighbouring terms of each window (nhwc).
INLINE void gather_rows(bits_t* bits, const Reader* reader, index_t first_term, const int n,
                        bits_t fill, const ConvParams* p) {
  const index_t first = first_term + LOCAL_ID % 4 * 4;
  if (p->group_channels.value % 4 == 0) {  // They are aligned channels of one tap.
    const Term term = term_of(first, p);
    UNROLL for (int i = 0; i < FETCHES(8); ++i) {
      if (i >= FETCHES(n)) continue;
      const index_t at = locate(reader->windows[i], term, p);
      read_lanes(bits + 4 * i, reader->x + at, 4, at >= 0, fill);
    }
    return;
  }
  UNROLL for (int k = 0; k < 4; ++k) {
    const Term term = term_of(first + k, p);
    UNROLL for (int i = 0; i < FETCHES(8); ++i) {
      if (i >= FETCHES(n)) continue;
      const index_t at = locate(reader->windows[i], term, p);
      bits[4 * i + k] = at >= 0 ? reader->x[at] : fill;
    }
  }
}

// Fetches terms of one window (nchw).
INLINE void gather_planes(bits_t* bits, const Reader* reader, index_t first_term, const int n,
                          bits_t fill, const ConvParams* p) {
  if (p->group_channels.value % DEPTH == 0) {  // All are channels of one tap.
    const index_t at = locate(reader->windows[0], term_of(first_term, p), p);
    UNROLL for (int i = 0; i < 4 * FETCHES(8); ++i) {
      const int k = (LOCAL_ID + i * GROUP_SIZE) / (SIDE * n);
      if (i < 4 * FETCHES(n)) bits[i] = at >= 0 ? reader->x[at + k * CHANNEL_STEP(p)] : fill;
    }
    return;
  }
  UNROLL for (int i = 0; i < 4 * FETCHES(8); ++i) {
    if (i >= 4 * FETCHES(n)) continue;
    const int k = (LOCAL_ID + i * GROUP_SIZE) / (SIDE * n);
    const index_t at = locate(reader->windows[0], term_of(first_term + k, p), p);
    bits[i] = at >= 0 ? reader->x[at] : fill;
  }
}

INLINE void fetch_x(bits_t* bits, const Reader* reader, index_t first_term, const int n,
                    bits_t fill, const ConvParams* p) {
#if NHWC
  gather_rows(bits, reader, first_term, n, fill, p);
#else
  gather_planes(bits, reader, first_term, n, fill, p);
#endif
}

#include "kernels/convolution/product_gpu.cl"
