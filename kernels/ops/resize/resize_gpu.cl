// resize on a GPU. A group resizes the height of a tile into local memory, and its width from
// there. A vector in local memory holds one column of four rows.

#include "kernels/common/addresses.cl"
#include "kernels/common/lookahead.cl"
#include "kernels/ops/resize/passes.cl"
#include "kernels/ops/resize/pixels.cl"

typedef VEC(NUMBER, 4) Quad;

#define SIDE TILE_SIDE(BYTES(X))
#define FOR_QUAD(r) UNROLL for (int r = 0; r < 4; ++r)
#define FOR_SIDE(c) UNROLL for (int c = 0; c < SIDE; ++c)

// Most rows have two taps.
typedef struct __attribute__((aligned(16))) {
  index_t start;
  uint taps_and_place;
  real weights[2];
} Row;

// The sums down four rows, for SIDE neighbouring columns of which `count` exist.
INLINE void resize_down(local Quad* to, global const x_t* x, local const Row* rows, int count,
                        global const real* all_weights, const ResizeParams* down) {
  const index_t x_row = (index_t)down->inner.value;
  Row own[4];
  real first[4][SIDE], second[4][SIDE], sums[SIDE][4];
  uint most = 0;
#define HAS_TAP(t) (own[r].taps_and_place >= (uint)((t) + 1) << PLACE_BITS)
#define READ_TAP(to, t)                                                       \
  FOR_SIDE(c) {                                                               \
    const bool exists = (c == 0 || c < count) && (t == 0 || HAS_TAP(t));      \
    to[r][c] = VALUE(1, exists ? ADVANCE(x + own[r].start, t, x_row)[c] : 0); \
  }
// A missing tap has no weight, which leaves any sum as it is but for the sign of a float's zero.
#define ADD_TAP(from, t, weight)                                 \
  FOR_SIDE(c) if (!IS_FLOAT(X) || HAS_TAP(t)) {                  \
    sums[c][r] = ADD_PRODUCT(X, from[r][c], weight, sums[c][r]); \
  }
  FOR_QUAD(r) {
    own[r] = rows[r];
    most = MAX(most, own[r].taps_and_place);
    READ_TAP(first, 0)
    READ_TAP(second, 1)
  }
  FOR_QUAD(r) {
    FOR_SIDE(c) sums[c][r] = ADD_PRODUCT(X, first[r][c], own[r].weights[0], ZERO);
    ADD_TAP(second, 1, own[r].weights[1])
  }
  NO_UNROLL for (int t = 2; t < most >> PLACE_BITS; ++t) {
    real weights[4];
    FOR_QUAD(r) {
      const index_t place = own[r].taps_and_place & ((1 << PLACE_BITS) - 1);
      weights[r] = all_weights[place * (index_t)down->taps + t];
      READ_TAP(first, t)
    }
    FOR_QUAD(r) ADD_TAP(first, t, weights[r])
  }
  FOR_SIDE(c) to[c] = (Quad)(sums[c][0], sums[c][1], sums[c][2], sums[c][3]);
}

// Of the first `count` rows.
INLINE void store_quad(Quad sums, global x_t* to, const int top, int count, index_t y_row) {
  const real each[4] = {sums.x, sums.y, sums.z, sums.w};
  FOR_QUAD(r) {
    const x_t bits = FINISH(1, each[r]);
    global x_t* const at = ADVANCE(to, top + r, y_row);
    if (top + r < count) *at = bits;
  }
}

KERNEL resize(TILE_BUFFERS, ResizeTileParams p, long first_group) {
  local Quad numbers[TILE_INPUT_BYTES / sizeof(Quad)];
  local Row rows[TILE_ROWS * sizeof(float) / sizeof(real)];
  if (p.rows == 0) return;
  look_ahead(x, GROUP_ID, p.ahead);
  const Tile tile = tile_of(GROUP_ID, across_spans, &p);
  const int blocks = (tile.rows + BLOCK_ROWS - 1) / BLOCK_ROWS, pitch = p.sides.value * SIDE;
  for (int r = LOCAL_ID; r < blocks * BLOCK_ROWS; r += GROUP_SIZE) {
    index_t place;
    const index_t start =
        first_tap_of(tile.top + MIN(r, tile.rows - 1), down_spans, &place, &p.down);
    global const real* const weights = down_weights + place * (index_t)p.down.taps;
    const uint taps = down_spans[place].y;
    const Row row = {start + tile.x_start, taps << PLACE_BITS | place, {weights[0], weights[1]}};
    rows[r] = row;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  NO_UNROLL for (int i = LOCAL_ID; i < 2 * blocks * (int)p.sides.value; i += GROUP_SIZE) {
    index_t quad = i;
    const int column = peel(&quad, p.sides) * SIDE;
    if (column >= tile.inputs) continue;
    resize_down(numbers + i * SIDE, x + column, rows + 4 * quad, tile.inputs - column, down_weights,
                &p.down);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const int step = p.across.inner.value;
  const index_t y_row = (index_t)p.across.y_length.value * step;
  NO_UNROLL for (int i = LOCAL_ID; i < blocks * (int)p.outputs.value; i += GROUP_SIZE) {
    index_t block = i;
    const int column = peel(&block, p.outputs), top = block * BLOCK_ROWS;
    if (column >= tile.outputs) continue;
    index_t place = column;
    const int channel = peel(&place, p.across.inner);
    place += tile.left;
    const int2 span = convert_int2(across_spans[place]);
    global const real* const weights = across_weights + place * (index_t)p.across.taps;
    local const Quad* from =
        numbers + (2 * block * pitch + (index_t)span.x * step - tile.x_start + channel);
    Quad upper = ZERO, lower = ZERO;
    NO_UNROLL for (int t = 0; t < span.y; ++t, from += step) {
      const Quad weight = weights[t];
      upper = ADD_PRODUCT(X, from[0], weight, upper);
      lower = ADD_PRODUCT(X, from[pitch], weight, lower);
    }
    global x_t* const to = y + ((tile.top + top) * y_row + tile.left * step + column);
    if (tile.rows - top >= BLOCK_ROWS) {
      store_quad(upper, to, 0, BLOCK_ROWS, y_row);
      store_quad(lower, to, 4, BLOCK_ROWS, y_row);
    } else {
      store_quad(upper, to, 0, tile.rows - top, y_row);
      store_quad(lower, to, 4, tile.rows - top, y_row);
    }
  }
}
