// depthwise_conv on a CPU, straight from x, with vectors across the filters: for nhwc with weights
// in 1hwo, and a vector of filters or more. An item takes a part of one row of y,
// with the sums of PIXELS vectors in registers.

#include "kernels/common/pieces_cpu.cl"
#include "kernels/ops/depthwise/window.cl"

#define PIXELS 7
// The most columns of x that a tile reads at once.
#define READS (FIXED ? (PIXELS - 1) * STRIDE + (TAPS - 1) * DILATION + 1 : PIXELS)

// What the filters of a vector read: a channel each, all the same one, those that `fan` has,
// counted from that of the first, or a border of zeros.
enum { OWN_CHANNELS, ONE_CHANNEL, FANNED_CHANNELS, NO_CHANNEL };

INLINE numberv read_pixel(global const x_t* from, const int reads, choicev fan, const bool interior,
                          global const x_t* x, const DepthwiseParams* p) {
  if (reads == NO_CHANNEL) return 0;
  if (reads == ONE_CHANNEL) return X_VALUE(LANES, (VEC(STORED(X), LANES)) * from, &p->c);
  const bool fanned = reads == FANNED_CHANNELS;
  const VEC(STORED(X), LANES) bits =
      fanned && !interior ? load_within(x, from - x, p->x_count) : LOAD(LANES, from);
  const numberv values = X_VALUE(LANES, bits, &p->c);
  return fanned ? chosen_lanes(values, fan) : values;
}

// For a vector whose first filter is so far into those of its channel.
INLINE choicev fan_of(index_t within, const DepthwiseParams* p) {
  // A channel with more filters than lanes acts like one with as many, and tiny numbers divide
  // fast.
  const int each = MIN(p->multiplier.value, LANES), left = MIN(p->multiplier.value - within, each);
  return CONVERT(char, LANES, (lane_numbers() + (each - left)) * (1024 / each + 1) >> 10);
}

// The offset of a column of x within its row, or -1 for a border of zeros.
INLINE index_t column_offset(index_t column, const DepthwiseParams* p) {
  return LOCATE(columns, &column) ? column * p->channels : -1;
}

#if BYTES(X) == 8
#define MASK long
#else
#define MASK int
#endif

// The columns under a tile. Those in a border of zeros are read elsewhere and masked, since
// branches between the reads would push the sums out of the registers.
typedef struct {
  index_t offsets[READS];
  MASK masks[READS];
} Columns;

// Adds one row of taps.
INLINE void add_row(numberv* sums, global const x_t* row, const Columns* columns, index_t left,
                    global const w_t* weights, Filtersv filters, const int reads, choicev fan,
                    const bool interior, global const x_t* x, const DepthwiseParams* p) {
#if FIXED
  numberv w[TAPS];
  UNROLL for (int kx = 0; kx < TAPS; ++kx) w[kx] =
      W_VALUE(LANES, LOAD(LANES, WEIGHT_AT(0, kx)), filters);
  UNROLL for (int i = 0; i < READS; ++i) {
    numberv value = read_pixel(row + columns->offsets[i], reads, fan, interior, x, p);
    if (!interior) value = AS(PIECE_NUMBER, LANES, AS(MASK, LANES, value) & columns->masks[i]);
    UNROLL for (int kx = 0; kx < TAPS; ++kx) {
      const int before = i - kx * DILATION, j = before / STRIDE;
      if (before >= 0 && before % STRIDE == 0 && j < PIXELS)
        sums[j] = MULTIPLY_ADD(value, w[kx], sums[j]);
    }
  }
#else
  for (int kx = 0; kx < TAPS_OF(columns); ++kx) {
    const numberv w = W_VALUE(LANES, LOAD(LANES, WEIGHT_AT(0, kx)), filters);
    const index_t across = kx * DILATION_OF(columns);
    UNROLL for (int j = 0; j < PIXELS; ++j) {
      const index_t output = MIN(left + j, p->columns.y_length - 1);
      const index_t offset = interior ? columns->offsets[j] + across * p->channels
                                      : column_offset(ORIGIN_OF(columns, output) + across, p);
      const bool valid = interior || offset >= 0;
      sums[j] = MULTIPLY_ADD(
          valid ? read_pixel(row + offset, reads, fan, interior, x, p) : (numberv)0, w, sums[j]);
    }
  }
#endif
}

INLINE void compute_row(BUFFERS, index_t item, const int reads, const DepthwiseParams* p) {
  const bool fanned = reads == FANNED_CHANNELS;
  const Place place = place_of(item, p);
  const Plane plane = plane_of(place.picture, 0, p);
  const index_t y_width = p->columns.y_length, x_pitch = p->columns.x_length * p->channels;
  const index_t end = MIN((place.column + 1) * p->columns.tile, y_width);

  for (index_t left = place.column * p->columns.tile; left < end; left += PIXELS) {
    const index_t origin = ORIGIN_OF(columns, left);
    // A fanned vector is loaded whole, past the channels that it needs.
    const index_t reach = (origin + SPAN_OF(columns, PIXELS)) * p->channels + (fanned ? LANES : 0);
    const bool interior = left + PIXELS <= end && origin >= 0 && reach <= x_pitch;
    Columns columns;
    NO_UNROLL for (int i = 0; i < READS; ++i) {
      const index_t offset =
          column_offset(FIXED ? origin + i : ORIGIN_OF(columns, MIN(left + i, end - 1)), p);
      columns.offsets[i] = MAX(offset, 0), columns.masks[i] = offset < 0 ? 0 : -1;
    }
    // The last vector overlaps the one before it.
    for (index_t next = 0; next < p->c.filters; next += LANES) {
      const index_t first = MIN(next, p->c.filters - LANES);
      const index_t channel = reads == OWN_CHANNELS ? first : quotient(first, p->multiplier);
      const choicev fan = fanned ? fan_of(first - channel * p->multiplier.value, p) : (choicev)0;
      const Filtersv filters = LOAD_FILTERS(bias, table, first, &p->c);
      numberv sums[PIXELS];
      UNROLL for (int j = 0; j < PIXELS; ++j) sums[j] = START(LANES, filters);
      UNROLL_IF_SMALL for (int ky = 0; ky < TAPS_OF(rows); ++ky) {
        index_t row = ORIGIN_OF(rows, place.row) + ky * DILATION_OF(rows);
        const bool valid = LOCATE(rows, &row) && x_pitch > 0;
        global const x_t* const from = x + plane.x + (valid ? row : 0) * x_pitch + channel;
        global const w_t* const w = WEIGHT_AT(first, ky * TAPS_OF(columns));
        // A tile hops between pixels, which no prefetcher follows. So each run of filters asks
        // for its share of the next tile, in the rows that are new.
        if (FIXED && reads == OWN_CHANNELS && valid && ky >= TAPS - STRIDE) {
          const index_t ahead = (origin + SPAN_OF(columns, PIXELS)) * p->channels;
          fetch_ahead(from + ahead + first * (PIXELS * STRIDE - 1),
                      PIXELS * STRIDE * LANES * BYTES(X));
        }
        if (!valid) {
          add_row(sums, from, &columns, left, w, filters, NO_CHANNEL, fan, true, x, p);
        } else if (interior) {
          add_row(sums, from, &columns, left, w, filters, reads, fan, true, x, p);
        } else {
          add_row(sums, from, &columns, left, w, filters, reads, fan, false, x, p);
        }
      }
      global x_t* const to = y + plane.y + (place.row * y_width + left) * plane.y_step + first;
      fetch_ahead(to + PIXELS * plane.y_step + first * (PIXELS - 1), PIXELS * LANES * BYTES(X));
      UNROLL for (int j = 0; j < PIXELS; ++j) {
        if (left + j < end)
          STORE(LANES, ACTIVATE_AND_FINISH(LANES, sums[j], filters, &p->c), to + j * plane.y_step);
      }
    }
  }
}

KERNEL depthwise_pixels(BUFFERS, DepthwiseParams p, long first_group) {
  compute_row(PASS_BUFFERS, GROUP_ID, OWN_CHANNELS, &p);
}

KERNEL depthwise_fanned(BUFFERS, DepthwiseParams p, long first_group) {
  if (p.multiplier.value % LANES == 0) {
    compute_row(PASS_BUFFERS, GROUP_ID, ONE_CHANNEL, &p);
  } else {
    compute_row(PASS_BUFFERS, GROUP_ID, FANNED_CHANNELS, &p);
  }
}
