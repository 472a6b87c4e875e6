// A resize of two neighbouring axes, from tables. Floats are interpolated. Any other X stands for
// bits, which are copied from the nearest input.

#define GPU_VECTORS
#include "kernels/ops/resample/params.h"
#include "kernels/sweep/sweep.cl"

KERNEL resample(global const x_t* restrict x, global x_t* restrict y,
                global const ResampleSpan* restrict row_spans,
                global const number_t* restrict row_weights,
                global const ResampleSpan* restrict column_spans,
                global const number_t* restrict column_weights, ResampleParams p,
                long first_group) {
  const index_t inner = (index_t)p.sweep.width, line = (index_t)p.width.length * inner;
  FOR_EACH_STRETCH(s, p.sweep) {
    index_t slab = s.row;
    const index_t column = peel(&slab, p.width.outputs), row = peel(&slab, p.height.outputs);
    const index_t rows = (index_t)row_spans[row].count;
    const index_t columns = (index_t)column_spans[column].count;
    const index_t corner =
        (slab * (index_t)p.height.length + (index_t)row_spans[row].first) * line +
        (index_t)column_spans[column].first * inner;
    FOR_EACH_VECTOR(i, s) {
      VEC(STORED(X), LANES) bits = AS(STORED(X), 1, (UNSIGNED_OF(X))p.fill);
      if (rows > 0 && columns > 0) {
#if IS_FLOAT(X)
        global const number_t* down = row_weights + row * (index_t)p.height.taps;
        global const number_t* across = column_weights + column * (index_t)p.width.taps;
        numberv all = 0;
        NO_UNROLL for (index_t h = 0; h < rows; ++h) {
          numberv sum = 0;
          NO_UNROLL for (index_t w = 0; w < columns; ++w) {
            const numberv v = load_x(x, corner + h * line + w * inner + i, (index_t)p.end);
            sum = ADD_PRODUCT(X, v, (numberv)across[w], sum);
          }
          all = ADD_PRODUCT(X, sum, (numberv)down[h], all);
        }
        bits = TO_BITS(all);
#else
        bits = load_bits(x, corner + i, (index_t)p.end);
#endif
      }
      store_bits(bits, y + s.row * inner + i, s.stop - i);
    }
  }
}
