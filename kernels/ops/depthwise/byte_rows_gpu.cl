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

// What x has past its last whole word.
INLINE uint tail_of(global const x_t* x, const DepthwiseParams* p) {
  const index_t count = (index_t)p->x_count;
  uint tail = 0;
  NO_UNROLL for (index_t i = count & ~3; i < count; ++i) tail |= (uint)(uchar)x[i] << 8 * (i & 3);
  return tail;
}

// SPAN bytes from `start` on. Those that are not in `masks` are `fill`, and need not exist.
INLINE void read_span(uint* words, global const x_t* x, index_t start, const uint* masks, uint fill,
                      bool valid, uint tail, const DepthwiseParams* p) {
  const index_t first = start >> 2, count = valid ? (index_t)p->x_count >> 2 : 0;
  global const uint* const from = (global const uint*)x + first;
  uint aligned[WORDS + 1];
  UNROLL for (int i = 0; i <= WORDS; ++i) {
    aligned[i] = 4 * i < SPAN + 3 && inside(first + i, count) ? from[i] : valid ? tail : fill;
  }
  FOR_WORDS(i) words[i] = bitselect(fill, bytes_from(aligned[i], aligned[i + 1], start), masks[i]);
}

// Gives the four outputs of each row as a word.
INLINE void compute_words(uint* results, BUFFERS, Place place, const DepthwiseParams* p) {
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
  const bool near_the_end =
      corner + SPAN_OF(rows, BYTE_ROWS) * width + SPAN + 8 > (index_t)p->x_count;
  const uint tail = near_the_end ? tail_of(x, p) : 0;
  UNROLL for (int i = 0; i < SPAN_OF(rows, BYTE_ROWS); ++i) {
    const bool valid = inside(first_row + i, (index_t)p->rows.x_length);
    read_span(rows[i], x, corner + i * width, masks, x_zeros, valid, tail, p);
    rows[i][WORDS] = 0;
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
    results[r] = gather(out, 1, 4, 0);
  }
}

// Where y has the first row of a band, counted over all planes.
INLINE index_t start_of_band(index_t band, const DepthwiseParams* p) {
  const index_t top = peel(&band, p->rows.tiles) * BYTE_ROWS;
  return (band * (index_t)p->rows.y_length + top) * (index_t)p->columns.y_length;
}

#define FOR_EACH_BYTE(r, j)                                                         \
  UNROLL for (int r = 0; r < BYTE_ROWS; ++r)                                        \
      UNROLL for (int j = 0; j < 4;                                                 \
                  ++j) if (r < (index_t)p->rows.y_length - place.row * BYTE_ROWS && \
                           j < width - place.column * 4)

// Stores of single bytes are slow. So unless the rows are whole words or very long, a group takes
// `bands_per_group` whole bands, which are one run of y, and writes that from local memory.
KERNEL depthwise_byte_rows(BUFFERS, DepthwiseParams params, long first_group) {
  const DepthwiseParams* const p = &params;
  local uint staged[GROUP_SIZE * BYTE_ROWS + 2];
  look_ahead(x, GROUP_ID, p->ahead);
  const int bands = p->bands_per_group;
  const index_t width = (index_t)p->columns.y_length;
  const int taken = bands > 0 ? bands * (int)p->columns.tiles.value : GROUP_SIZE;
  const index_t tile = GROUP_ID * taken + LOCAL_ID, first = start_of_band(GROUP_ID * bands, p);
  if (LOCAL_ID < taken && tile < (index_t)p->tiles) {
    const Place place = place_of(tile, p);
    uint results[BYTE_ROWS];
    compute_words(results, PASS_BUFFERS, place, p);
    const index_t corner = start_of_band(quotient(tile, p->columns.tiles), p) + place.column * 4;
    if (bands > 0) {
      local uchar* const to = (local uchar*)staged + (corner - (first & ~3));
      FOR_EACH_BYTE(r, j) to[r * width + j] = results[r] >> 8 * j;
    } else if (width % 4 == 0) {
      FOR_EACH_BYTE(r, j)
      if (j == 0) STORE_ALIGNED(uint, 1, results[r], ADVANCE(y + corner, r, width));
    } else {
      FOR_EACH_BYTE(r, j) ADVANCE(y + corner, r, width)[j] = results[r] >> 8 * j;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const index_t last_band = quotient((index_t)p->tiles, p->columns.tiles);
  const index_t end = start_of_band(MIN((GROUP_ID + 1) * bands, last_band), p);
  NO_UNROLL for (int i = LOCAL_ID; (first & ~3) + 4 * i < end; i += GROUP_SIZE) {
    const index_t at = (first & ~3) + 4 * i;
    const uint word = staged[i];
    if (at >= first && at + 4 <= end) {
      STORE_ALIGNED(uint, 1, word, y + at);
    } else {
      UNROLL for (int j = 0; j < 4; ++j) if (at + j >= first && at + j < end) y[at + j] =
          word >> 8 * j;
    }
  }
}
