// Quantized depthwise_conv on a GPU that multiplies and adds four bytes in one instruction: either
// layout, with a fixed window. An item takes a tile of ROWS x COLUMNS outputs. It gathers the bytes
// under up to four neighbouring taps into a word, a quad, and multiplies that by their weights.
//
// The stored bytes are multiplied as they are. With zero points xz and wz, and since ~x is a
// constant less x, sum((x - xz) * (w - wz)) is f(x) - f(xz) for f(x) = sum(x * w + ~x * wz).

#include "kernels/convolution/lanes.cl"
#include "kernels/ops/depthwise/window.cl"

#define QUADS ((TAPS + 3) / 4)  // In a row of the window.
#define TAPS_IN(quad) MIN(TAPS - 4 * (quad), 4)
#define EACH_BYTE 0x01010101u

// Four of the eight bytes of a and b, one for each hexadecimal digit of `which`.
INLINE uint pick(uint a, uint b, const uint which) {
  uint picked = 0;
#if NVIDIA
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(a), "r"(b), "r"(which));
#else
  UNROLL for (int i = 0; i < 4; ++i) {
    picked |= ((uint)(upsample(b, a) >> 8 * (which >> 4 * i & 7)) & 255) << 8 * i;
  }
#endif
  return picked;
}

// sum, plus the products of four bytes of x and four of the weights. With dp4a, a 3x3 output takes
// 17 instructions instead of 40.
INLINE int add_products(int sum, uint x, uint w) {
#if NVIDIA
#define PTX_u8 ".u32"
#define PTX_s8 ".s32"
  asm("dp4a" PASTE(PTX_, X) PASTE(PTX_, W) " %0, %1, %2, %0;" : "+r"(sum) : "r"(x), "r"(w));
  return sum;
#else
  const int4 products = convert_int4(AS(STORED(X), 4, x)) * convert_int4(AS(STORED(W), 4, w));
  return sum + products.x + products.y + products.z + products.w;
#endif
}

// Byte `lane` of `count` words, `step` apart, as a quad. A lone byte stays where it is.
INLINE uint gather(const uint* words, const int step, const int count, const int lane) {
  if (count == 1) return words[0];
  const uint pairs = lane < 2 ? 0x5140 : 0x7362, pair = lane % 2 ? 0x32 : 0x10;
  const uint low = pick(words[0], words[step], pairs);
  if (count == 3) return pick(low, words[2 * step], (4 + lane) << 8 | pair);
  return pick(low, pick(words[2 * step], words[3 * step], pairs), (pair + 0x44) << 8 | pair);
}

// The bytes of such a quad that count.
INLINE uint used_bytes(const int count, const int lane) {
  return count == 1 ? 255u << 8 * lane : UINT_MAX >> 8 * (4 - count);
}

// One byte or four, or `fill` if not `valid`.
INLINE uint read_bytes(global const x_t* from, const int lanes, bool valid, uint fill) {
  if (!valid) return fill;
  return lanes == 1 ? LOAD_ALIGNED(uchar, 1, from) : LOAD_ALIGNED(uint, 1, from);
}

// The item takes `lanes` filters, which read as many channels, or with `broadcast` all one.
INLINE void compute_tile(BUFFERS, index_t item, const int lanes, const bool broadcast,
                         const DepthwiseParams* p) {
  if (item >= (index_t)p->items) return;
  const int height = lanes > 1 ? ROWS : SINGLE_ROWS, width = lanes > 1 ? COLUMNS : SINGLE_COLUMNS;
  const Place place = place_of(item, p);
  const index_t first = place.block * lanes, top = place.row * height, left = place.column * width;
  const Plane plane = plane_of(place.picture, first, p);
  const uint x_zeros = (uchar)p->c.x_zero_point * EACH_BYTE;

  global const x_t* columns[SPAN_OF(columns, MAX_COLUMNS)];
  bool valid[SPAN_OF(columns, MAX_COLUMNS)];
  locate_columns(columns, valid, MAX_COLUMNS, x, plane, left, p);
  uint pixels[SPAN_OF(rows, MAX_ROWS)][SPAN_OF(columns, MAX_COLUMNS)];
  UNROLL for (int i = 0; i < SPAN_OF(rows, MAX_ROWS); ++i) {
    if (i >= SPAN_OF(rows, height)) continue;
    index_t row = ORIGIN_OF(rows, top) + i;
    const bool row_valid = LOCATE(rows, &row);
    const index_t pitch = (index_t)p->columns.x_length * plane.x_step;
    UNROLL for (int j = 0; j < SPAN_OF(columns, MAX_COLUMNS); ++j) {
      if (j >= SPAN_OF(columns, width)) continue;
      pixels[i][j] = read_bytes(advance(columns[j], row, pitch), broadcast ? 1 : lanes,
                                row_valid && valid[j], x_zeros);
    }
  }

  Filters1 filters[4];
  uint w_zeros = 0;
  UNROLL for (int l = 0; l < 4; ++l) {
    if (l >= lanes) continue;
    filters[l] = load_filters_1(bias, table, first + l, &p->c);
    if (!SYMMETRIC_WEIGHTS) w_zeros |= ((int)filters[l].zero_point & 255u) << 8 * l;
  }
  uint taps[TAPS * TAPS];
  UNROLL for (int t = 0; t < TAPS * TAPS; ++t) {
    global const x_t* const from = (global const x_t*)WEIGHT_AT(first, 0);
    taps[t] =
        read_bytes(advance(from, TAP_INDEX(t), (index_t)p->tap_stride), lanes, HAS_TAP(t), w_zeros);
  }

  // A sum stays under 2^22, so it is kept in the low bits of the float ROUNDER. The low byte of the
  // bias goes in with it, which lets a float hold the rest exactly.
  uint w[4][TAPS * QUADS], wz[4][QUADS];
  int starts[4];
  float offsets[4];
  UNROLL for (int l = 0; l < 4; ++l) {
    if (l >= lanes) continue;
    const int lane = broadcast ? 0 : l;
    int at_zero = 0;
    UNROLL for (int k = 0; k < TAPS * QUADS; ++k) {
      const int q = k % QUADS, count = TAPS_IN(q);
      const uint used = used_bytes(count, lane);
      const uint quad = gather(taps + k / QUADS * TAPS + 4 * q, 1, count, l);
      w[l][k] = (count == 1 ? quad >> 8 * (l - lane) : quad) & used;
      wz[l][q] = (w_zeros >> 8 * l & 255) * EACH_BYTE & used;
      at_zero = add_products(at_zero, x_zeros, w[l][k]);
      if (!SYMMETRIC_WEIGHTS) at_zero = add_products(at_zero, ~x_zeros, wz[l][q]);
    }
    starts[l] = as_int(ROUNDER) + (filters[l].bias & 255) - at_zero;
    offsets[l] = (float)(filters[l].bias & ~255) - ROUNDER;
  }

  const index_t y_columns = (index_t)p->columns.y_length;
  const index_t rows_left = (index_t)p->rows.y_length - top, columns_left = y_columns - left;
  global x_t* const to = y + (plane.y + (top * y_columns + left) * plane.y_step);
  uint outputs[MAX_ROWS * MAX_COLUMNS];
  UNROLL for (int i = 0; i < MAX_ROWS * MAX_COLUMNS; ++i) {
    const int r = i / MAX_COLUMNS, j = i % MAX_COLUMNS;
    if (r >= height || j >= width) continue;
    uint out[4];
    UNROLL for (int l = 0; l < 4; ++l) {
      if (l >= lanes) continue;
      int sum = starts[l];
      UNROLL for (int k = 0; k < TAPS * QUADS; ++k) {
        const int q = k % QUADS;
        const uint* const row = pixels[r * STRIDE + k / QUADS * DILATION];
        const uint quad =
            gather(row + j * STRIDE + 4 * q * DILATION, DILATION, TAPS_IN(q), broadcast ? 0 : l);
        sum = add_products(sum, quad, w[l][k]);
        if (!SYMMETRIC_WEIGHTS) sum = add_products(sum, ~quad, wz[l][q]);
      }
      out[l] = requantize_1(as_float(sum) + offsets[l], filters[l].multiplier, &p->c);
    }
    outputs[i] = lanes == 1 ? out[0] : gather(out, 1, 4, 0);
  }
  UNROLL for (int i = 0; i < MAX_ROWS * MAX_COLUMNS; ++i) {
    const int r = i / MAX_COLUMNS, j = i % MAX_COLUMNS;
    if (r >= height || j >= width) continue;
    global x_t* const at = advance(to, r * y_columns + j, plane.y_step);
    if ((r == 0 || r < rows_left) && (j == 0 || j < columns_left)) {
      if (lanes == 1) STORE_ALIGNED(uchar, 1, outputs[i], at);
      if (lanes == 4) STORE_ALIGNED(uint, 1, outputs[i], at);
    }
  }
}
