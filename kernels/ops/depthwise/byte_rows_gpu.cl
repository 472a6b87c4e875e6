// Quantized depthwise_conv in nchw on a GPU, where the bytes under a row of taps lie side by side.
// An item takes BYTE_ROWS rows of four outputs. It reads each row of x as words, wherever it
// begins, and multiplies those as they are. The border must be of zeros, and the dilation 1.

#include "kernels/ops/depthwise/quads_gpu.cl"

#define SPAN (3 * STRIDE + TAPS)  // The bytes under four outputs.
#define WORDS ((SPAN + 3) / 4)
#define FOR_WORDS(i) UNROLL for (int i = 0; i < WORDS; ++i)

// The four bytes from byte `first` on of two words.
INLINE uint bytes_from(uint low, uint high, uint first) {
#if NVIDIA
  uint joined;
  asm("shf.r.wrap.b32 %0, %1, %2, %3;" : "=r"(joined) : "r"(low), "r"(high), "r"(8 * first));
  return joined;
#else
  return upsample(high, low) >> 8 * (first % 4);
#endif
}

// SPAN bytes from `start` on. Those that are not in `masks` are `fill`, and need not exist.
INLINE void read_span(uint* words, global const x_t* x, index_t start, const uint* masks, uint fill,
                      bool valid, const bool near_an_end, const DepthwiseParams* p) {
  uint aligned[WORDS + 1];
  UNROLL for (int i = 0; i <= WORDS; ++i) {
    aligned[i] = 0;
    if (4 * i >= SPAN + 3 || !valid) continue;
    const index_t word = (start >> 2) + i;
    if (!near_an_end) aligned[i] = ((global const uint*)x)[word];
    NO_UNROLL for (int b = 0; near_an_end && b < 4; ++b) {
      if (inside(4 * word + b, (index_t)p->x_count))
        aligned[i] |= (uint)(uchar)x[4 * word + b] << 8 * b;
    }
  }
  FOR_WORDS(i)
  words[i] =
      valid ? bitselect(fill, bytes_from(aligned[i], aligned[i + 1], start), masks[i]) : fill;
}

KERNEL depthwise_byte_rows(BUFFERS, DepthwiseParams params, long first_group) {
  const DepthwiseParams* const p = &params;
  look_ahead(x, GROUP_ID, p->ahead);
  if (ITEM_ID >= (index_t)p->items) return;
  const Place place = place_of(ITEM_ID, p);
  const Plane plane = plane_of(place.picture, place.block, p);
  const index_t top = place.row * BYTE_ROWS, left = place.column * 4;
  const index_t width = (index_t)p->columns.x_length, origin = ORIGIN_OF(columns, left);
  const uint x_zeros = (uchar)p->c.x_zero_point * EACH_BYTE;

  // The bytes of each word that lie within the row.
  uint masks[WORDS];
  FOR_WORDS(i) {
    const int first = clamp(-origin - 4 * i, (index_t)0, (index_t)4);
    const int end = clamp(width - origin - 4 * i, (index_t)0, (index_t)4);
    masks[i] = (uint)((1UL << 8 * end) - 1) & ~(uint)((1UL << 8 * first) - 1);
  }
  uint rows[SPAN_OF(rows, BYTE_ROWS)][WORDS + 1];
  const index_t first_row = ORIGIN_OF(rows, top), corner = plane.x + first_row * width + origin;
#define READ_ROWS(near_an_end)                                                   \
  UNROLL for (int i = 0; i < SPAN_OF(rows, BYTE_ROWS); ++i) {                    \
    read_span(rows[i], x, corner + i * width, masks, x_zeros,                    \
              inside(first_row + i, (index_t)p->rows.x_length), near_an_end, p); \
    rows[i][WORDS] = 0;                                                          \
  }
  if (corner >= 0 && corner + SPAN_OF(rows, BYTE_ROWS) * width + SPAN + 8 <= (index_t)p->x_count) {
    READ_ROWS(false)
  } else {
    READ_ROWS(true)
  }

  const Filters1 filter = load_filters_1(bias, table, place.block, &p->c);
  const uint w_zeros = SYMMETRIC_WEIGHTS ? 0 : ((int)filter.zero_point & 255u) * EACH_BYTE;
  weights += place.block * TAP_COUNT;
  uint w[TAPS][QUADS], wz[QUADS];
  int at_zero = 0;
  UNROLL for (int k = 0; k < TAPS * QUADS; ++k) {
    const int ky = k / QUADS, q = k % QUADS;
    w[ky][q] = 0;
    UNROLL for (int b = 0; b < 4; ++b) {
      const int t = ky * TAPS + 4 * q + b;
      if (b < TAPS_IN(q))
        w[ky][q] |= (HAS_TAP(t) ? (uchar)weights[TAP_INDEX(t)] : w_zeros & 255) << 8 * b;
    }
    wz[q] = w_zeros & UINT_MAX >> 8 * (4 - TAPS_IN(q));
    at_zero = add_products(at_zero, x_zeros, w[ky][q]);
    if (!SYMMETRIC_WEIGHTS) at_zero = add_products(at_zero, ~x_zeros, wz[q]);
  }
  const int start = first_sum(filter, at_zero);
  const float offset = last_offset(filter);

  const index_t y_width = (index_t)p->columns.y_length, count = y_width - left;
  const index_t rows_left = (index_t)p->rows.y_length - top;
  global x_t* const to = y + (plane.y + top * y_width + left);
  UNROLL for (int r = 0; r < BYTE_ROWS; ++r) {
    uint out[4];
    UNROLL for (int j = 0; j < 4; ++j) {
      int sum = start;
      UNROLL for (int k = 0; k < TAPS * QUADS; ++k) {
        const int ky = k / QUADS, q = k % QUADS, byte = j * STRIDE % 4;
        const uint* const word = rows[r * STRIDE + ky] + j * STRIDE / 4 + q;
        // Where the taps lie within one word, the weights move instead.
        const int moved = byte + TAPS_IN(q) <= 4 ? 8 * byte : 0;
        const uint quad =
            moved == 8 * byte ? word[0] : pick(word[0], word[1], 0x3210 + 0x1111 * byte);
        sum = add_products(sum, quad, w[ky][q] << moved);
        if (!SYMMETRIC_WEIGHTS) sum = add_products(sum, ~quad, wz[q] << moved);
      }
      out[j] = requantize_1(as_float(sum) + offset, filter.multiplier, &p->c);
    }
    if (r > 0 && r >= rows_left) continue;
    global x_t* const at = advance(to, r, y_width);
    if (y_width % 4 == 0) {
      STORE_ALIGNED(uint, 1, gather(out, 1, 4, 0), at);
    } else {
      UNROLL for (int j = 0; j < 4; ++j) if (j == 0 || j < count) at[j] = out[j];
    }
  }
}
