// Copies matrices of bytes into panels, and adds up each column. An item of a CPU takes a panel,
// and one of a GPU a column.

#include "kernels/common/base.cl"
#include "kernels/ops/integer/params.h"

#define OWN_COLUMNS (CPU ? INTEGER_PANEL : 1)

KERNEL pack_bytes(global const char* restrict b, global uint* restrict panels,
                  global int* restrict sums, IntegerPackParams p, long first_group) {
  if (ITEM_ID >= p.items) return;
  NO_UNROLL for (int own = 0; own < OWN_COLUMNS; ++own) {
    const index_t place = ITEM_ID * OWN_COLUMNS + own;
    index_t matrix = place;
    const index_t column = peel(&matrix, p.padded_columns);
    index_t job = matrix;
    const index_t first = p.start + peel(&job, p.matrices) * p.matrix_step + column * p.column_step;
    global const char* const from = b + job * p.job_stride;
    global uint* const to =
        panels + place / INTEGER_PANEL * p.words * INTEGER_PANEL + place % INTEGER_PANEL;
    const index_t depth = column < p.columns ? p.depth : 0;
    int sum = 0;
    NO_UNROLL for (index_t word = 0; word < p.words; ++word) {
      uint bits = 0;
      UNROLL for (int i = 0; i < 4; ++i) {
        const index_t k = 4 * word + i;
        const char term = k < depth ? from[first + k * (index_t)p.depth_step] ^ (char)p.flip : 0;
        sum += term;
        bits |= (uint)(uchar)term << 8 * i;
      }
      to[word * INTEGER_PANEL] = bits;
    }
    if (column < p.columns) sums[matrix * p.columns + column] = sum;
  }
}
