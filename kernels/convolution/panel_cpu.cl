// On a CPU: copies pixels of x to a panel in private memory, with vectors along the pixels.

#include "kernels/convolution/pixels.cl"

INLINE void transpose(sum8* rows) {
  UNROLL for (int round = 0; round < 3; ++round) {
    sum8 next[8];
    UNROLL for (int i = 0; i < 4; ++i) {
      next[i] = (sum8)(rows[2 * i].even, rows[2 * i + 1].even);
      next[i + 4] = (sum8)(rows[2 * i].odd, rows[2 * i + 1].odd);
    }
    UNROLL for (int i = 0; i < 8; ++i) rows[i] = next[i];
  }
}

// Whether 8 pixels lie side by side in nchw. The ends alone do not tell: pixels past the last
// repeat it, which can make up for the gap between two pictures.
INLINE bool side_by_side(const index_t* starts) {
  bool together = !NHWC;
  UNROLL for (int i = 1; i < 8; ++i) together &= starts[i] == starts[0] + i;
  return together;
}

// Copies `count` channels of 8 pixels to every second vector of `panel`. The pixels begin at
// `starts`, and their channels are `step` apart.
INLINE void pack(global const x_t* x, const index_t* starts, index_t step, int count, sum8* panel,
                 const ProductParams* p) {
  if (NHWC && count >= 8) {
    for (int next = 0; next < count; next += 8) {
      const int c = MIN(next, count - 8);
      sum8 rows[8];
      UNROLL for (int i = 0; i < 8; ++i) rows[i] = X_VALUE(8, vload8(0, x + starts[i] + c), &p->c);
      transpose(rows);
      UNROLL for (int i = 0; i < 8; ++i) panel[2 * (c + i)] = rows[i];
    }
  } else if (side_by_side(starts)) {
    for (int c = 0; c < count; ++c)
      panel[2 * c] = X_VALUE(8, vload8(0, x + starts[0] + c * step), &p->c);
  } else {
    for (int c = 0; c < count; ++c) {
      x_t lanes[8];
      UNROLL for (int i = 0; i < 8; ++i) lanes[i] = x[starts[i] + c * step];
      panel[2 * c] = X_VALUE(8, vload8(0, lanes), &p->c);
    }
  }
}
