// resize on a GPU. A group resizes the height of a tile into local memory, and its width from
// there. In both steps an item takes one column of a block of rows.

#include "kernels/common/lookahead.cl"
#include "kernels/ops/resize/passes.cl"

#define FOR_ROWS UNROLL for (int r = 0; r < BLOCK_ROWS; ++r)
#define FOR_EACH_COLUMN(i, columns) \
  NO_UNROLL for (int i = LOCAL_ID; i < blocks * (int)(columns).value; i += GROUP_SIZE)

// Most rows have two taps.
typedef struct __attribute__((aligned(16))) {
  index_t start;
  uint taps_and_place;
  real weights[2];
} Row;

KERNEL resize(TILE_BUFFERS, ResizeTileParams p, long first_group) {
  local real numbers[TILE_INPUT_BYTES / sizeof(real)];
  local Row rows[TILE_ROWS * sizeof(float) / sizeof(real)];
  if (p.rows == 0) return;
  look_ahead(x, GROUP_ID, p.ahead);
  const Tile tile = tile_of(GROUP_ID, across_spans, &p);
  const int blocks = (tile.rows + BLOCK_ROWS - 1) / BLOCK_ROWS, pitch = p.inputs.value;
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

  const index_t x_row = (index_t)p.down.inner.value;
  FOR_EACH_COLUMN(i, p.inputs) {
    index_t block = i;
    const int column = peel(&block, p.inputs);
    if (column >= tile.inputs) continue;
    Row own[BLOCK_ROWS];
    x_t first[BLOCK_ROWS], second[BLOCK_ROWS];
    uint most = 0;
#define HAS_TAP(t) (own[r].taps_and_place >= (uint)((t) + 1) << PLACE_BITS)
    FOR_ROWS {
      own[r] = rows[block * BLOCK_ROWS + r];
      most = MAX(most, own[r].taps_and_place);
      first[r] = x[own[r].start + column];
      second[r] = HAS_TAP(1) ? x[own[r].start + column + x_row] : 0;
    }
    real sums[BLOCK_ROWS];
    FOR_ROWS {
      sums[r] = ADD_PRODUCT(X, VALUE(1, first[r]), own[r].weights[0], ZERO);
      if (HAS_TAP(1)) sums[r] = ADD_PRODUCT(X, VALUE(1, second[r]), own[r].weights[1], sums[r]);
    }
    NO_UNROLL for (int t = 2; t < most >> PLACE_BITS; ++t) {
      real weights[BLOCK_ROWS];
      FOR_ROWS {
        const index_t place = own[r].taps_and_place & ((1 << PLACE_BITS) - 1);
        weights[r] = down_weights[place * (index_t)p.down.taps + t];
        first[r] = HAS_TAP(t) ? x[own[r].start + column + t * x_row] : 0;
      }
      FOR_ROWS if (HAS_TAP(t)) sums[r] = ADD_PRODUCT(X, VALUE(1, first[r]), weights[r], sums[r]);
    }
    FOR_ROWS numbers[(block * BLOCK_ROWS + r) * pitch + column] = sums[r];
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const int step = p.across.inner.value;
  const index_t y_row = (index_t)p.across.y_length.value * step;
  FOR_EACH_COLUMN(i, p.outputs) {
    index_t block = i;
    const int column = peel(&block, p.outputs), top = block * BLOCK_ROWS;
    if (column >= tile.outputs) continue;
    index_t place = column;
    const int channel = peel(&place, p.across.inner);
    place += tile.left;
    const int2 span = convert_int2(across_spans[place]);
    global const real* const weights = across_weights + place * (index_t)p.across.taps;
    local const real* from =
        numbers + (top * pitch + (index_t)span.x * step - tile.x_start + channel);
    real sums[BLOCK_ROWS];
    FOR_ROWS sums[r] = ZERO;
    NO_UNROLL for (int t = 0; t < span.y; ++t, from += step) {
      const real weight = weights[t];
      FOR_ROWS sums[r] = ADD_PRODUCT(X, from[r * pitch], weight, sums[r]);
    }
    global x_t* const to = y + ((tile.top + top) * y_row + tile.left * step + column);
    FOR_ROWS if (top + r < tile.rows) to[r * y_row] = FINISH(1, sums[r]);
  }
}
