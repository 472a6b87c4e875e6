// depthwise_conv on a CPU, with vectors across the filters: for nhwc with weights in 1hwo, and
// either multiplier 1 and 8 channels or more, or a multiplier of 8 or more. An item takes a part of
// one row of y, with PIXELS x 8 sums in registers.

#include "kernels/ops/depthwise/window.cl"

#define PIXELS 7
// The most columns of x that a tile reads at once.
#define READS (FIXED ? (PIXELS - 1) * STRIDE + (TAPS - 1) * DILATION + 1 : PIXELS)

// Eight channels, or with `broadcast` one channel for all eight filters.
INLINE sum8 read_pixel(global const x_t* from, const bool broadcast, const DepthwiseParams* p) {
  return broadcast ? (sum8)X_VALUE(1, *from, &p->c) : X_VALUE(8, vload8(0, from), &p->c);
}

// The offset of a column of x within its row, or -1 for a border of zeros.
INLINE index_t column_offset(index_t column, const DepthwiseParams* p) {
  return LOCATE(columns, &column) ? column * p->channels : -1;
}

// Adds one row of taps. `row` is null in a border of zeros.
INLINE void add_row(sum8* sums, global const x_t* row, const index_t* offsets, index_t left,
                    global const w_t* weights, Filters8 filters, const bool broadcast,
                    const bool interior, const DepthwiseParams* p) {
#if FIXED
  sum8 w[TAPS];
  UNROLL for (int kx = 0; kx < TAPS; ++kx) w[kx] = W_VALUE(8, vload8(0, WEIGHT_AT(0, kx)), filters);
  UNROLL for (int i = 0; i < READS; ++i) {
    const bool valid = interior || (row != 0 && offsets[i] >= 0);
    const sum8 value = valid ? read_pixel(row + offsets[i], broadcast, p) : (sum8)0;
    UNROLL for (int kx = 0; kx < TAPS; ++kx) {
      const int before = i - kx * DILATION, j = before / STRIDE;
      if (before >= 0 && before % STRIDE == 0 && j < PIXELS)
        sums[j] = MULTIPLY_ADD(value, w[kx], sums[j]);
    }
  }
#else
  for (int kx = 0; kx < TAPS_OF(columns); ++kx) {
    const sum8 w = W_VALUE(8, vload8(0, WEIGHT_AT(0, kx)), filters);
    const index_t across = kx * DILATION_OF(columns);
    UNROLL for (int j = 0; j < PIXELS; ++j) {
      const index_t output = MIN(left + j, p->columns.y_length - 1);
      const index_t offset = interior ? offsets[j] + across * p->channels
                                      : column_offset(ORIGIN_OF(columns, output) + across, p);
      const bool valid = interior || (row != 0 && offset >= 0);
      sums[j] = MULTIPLY_ADD(valid ? read_pixel(row + offset, broadcast, p) : (sum8)0, w, sums[j]);
    }
  }
#endif
}

INLINE void compute_row(BUFFERS, index_t item, const bool broadcast, const DepthwiseParams* p) {
  const Place place = place_of(item, p);
  const Plane plane = plane_of(place.picture, 0, p);
  const index_t y_width = p->columns.y_length, x_pitch = p->columns.x_length * p->channels;
  const index_t end = MIN((place.column + 1) * p->columns.tile, y_width);
  // Vectors stay within a run of filters. The last overlaps the one before it.
  const index_t run = broadcast ? p->multiplier.value : p->c.filters;

  for (index_t left = place.column * p->columns.tile; left < end; left += PIXELS) {
    const index_t origin = ORIGIN_OF(columns, left);
    const bool interior = left + PIXELS <= end && origin >= 0 &&
                          origin + SPAN_OF(columns, PIXELS) <= p->columns.x_length;
    index_t offsets[READS];
    NO_UNROLL for (int i = 0; i < READS; ++i) {
      offsets[i] =
          column_offset(FIXED ? origin + i : ORIGIN_OF(columns, MIN(left + i, end - 1)), p);
    }
    for (index_t base = 0, channel = 0; base < p->c.filters; base += run, ++channel) {
      for (index_t next = 0; next < run; next += 8) {
        const index_t first = base + MIN(next, run - 8);
        const Filters8 filters = load_filters_8(bias, table, first, &p->c);
        sum8 sums[PIXELS];
        UNROLL for (int j = 0; j < PIXELS; ++j) sums[j] = START(8, filters);
        NO_UNROLL for (int ky = 0; ky < TAPS_OF(rows); ++ky) {
          index_t row = ORIGIN_OF(rows, place.row) + ky * DILATION_OF(rows);
          const bool valid = LOCATE(rows, &row);
          global const x_t* const from =
              valid ? x + plane.x + row * x_pitch + (broadcast ? channel : first) : 0;
          global const w_t* const w = WEIGHT_AT(first, ky * TAPS_OF(columns));
          // A tile hops between pixels, which no prefetcher follows. So each run of filters asks
          // for its share of the next tile, in the rows that are new.
          if (FIXED && !broadcast && valid && ky >= TAPS - STRIDE) {
            const index_t ahead = (origin + SPAN_OF(columns, PIXELS)) * p->channels;
            fetch_ahead(from + ahead + first * (PIXELS * STRIDE - 1),
                        PIXELS * STRIDE * 8 * BYTES(X));
          }
          if (valid && interior) {
            add_row(sums, from, offsets, left, w, filters, broadcast, true, p);
          } else {
            add_row(sums, from, offsets, left, w, filters, broadcast, false, p);
          }
        }
        global x_t* const to = y + plane.y + (place.row * y_width + left) * plane.y_step + first;
        fetch_ahead(to + PIXELS * plane.y_step + first * (PIXELS - 1), PIXELS * 8 * BYTES(X));
        UNROLL for (int j = 0; j < PIXELS; ++j) {
          if (left + j < end)
            vstore8(ACTIVATE_AND_FINISH(8, sums[j], filters, &p->c), 0, to + j * plane.y_step);
        }
      }
    }
  }
}

KERNEL depthwise_pixels(BUFFERS, DepthwiseParams p, long first_group) {
  compute_row(PASS_BUFFERS, GROUP_ID, false, &p);
}

KERNEL depthwise_fanned(BUFFERS, DepthwiseParams p, long first_group) {
  compute_row(PASS_BUFFERS, GROUP_ID, true, &p);
}
