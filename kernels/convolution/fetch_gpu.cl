// On a GPU: how the items of a group share the reading of DEPTH channels of a tile.

#include "kernels/convolution/lanes.cl"
#include "kernels/convolution/pixels.cl"

#define DEPTH 16
// Each item fetches 4 values at a time, so many times for a tile with n per item.
#define FETCHES(n) (DEPTH * (n) / (4 * SIDE))

// Fetches 4 neighbouring channels from each of some rows of x (nhwc) or of the weights.
INLINE void fetch_rows(bits_t* bits, global const bits_t* matrix, index_t first_row, index_t rows,
                       index_t first_channel, const int n, bits_t fill, const ProductParams* p) {
  const index_t channels = (index_t)p->channels, c = first_channel + LOCAL_ID % 4 * 4;
  UNROLL for (int i = 0; i < FETCHES(8); ++i) {
    if (i >= FETCHES(n)) continue;
    const index_t row = MIN(first_row + (LOCAL_ID + i * GROUP_SIZE) / 4, rows - 1);
    global const bits_t* const from = matrix + (row * channels + c);
    if (channels % 4 == 0) {
      read_lanes(bits + 4 * i, from, 4, c < channels, fill);
    } else {
      UNROLL for (int k = 0; k < 4; ++k) bits[4 * i + k] = c + k < channels ? from[k] : fill;
    }
  }
}
