// convert. A group takes STEPS * GROUP_SIZE vectors of N elements. On a GPU its items interleave,
// and load all their vectors before they store any; on a CPU its one item runs through them.
//
// X_QUANTIZED and Y_QUANTIZED are 0 (plain), PER_TENSOR or PER_AXIS.

#include "kernels/convert/quantize.cl"

#define PER_TENSOR 1
#define PER_AXIS 2

typedef struct {
  global const float* x;
  global const float* y;
} Tables;

INLINE yv convert_lanes(xv x, index_t index, Tables tables, const ConvertParams* p) {
#if X_QUANTIZED == PER_AXIS
  const Pairs from = look_up(tables.x, p->x_channels, index);
#else
  const Pairs from = {(V(float))p->x_scale, (V(int))((int)p->x_zero_point)};
#endif
#if Y_QUANTIZED == PER_AXIS
  const Pairs to = look_up(tables.y, p->y_channels, index);
#else
  const Pairs to = {(V(float))p->y_scale, (V(int))((int)p->y_zero_point)};
#endif
#if KIND(X) == BOOLEAN
  x = MIN(x, (xv)1);
#endif

#if X_QUANTIZED && Y_QUANTIZED
  return requantize(x, from, to);
#elif X_QUANTIZED
  return from_real(dequantize(x, from), p->nearest);
#elif Y_QUANTIZED && IS_FLOAT(X)
  return quantize(TO(float, DECODE(X, N, x)), to);
#elif Y_QUANTIZED
  return quantize(TO(float, x), to);
#elif IS_FLOAT(X)
  return from_real(DECODE(X, N, x), p->nearest);
#else
  return from_integer(x, p);
#endif
}

// Converts the vector at `index`, of which only a part may lie inside the tensor.
INLINE void convert_tail(global const x_t* x, global y_t* y, index_t index, Tables tables,
                         const ConvertParams* p) {
  const index_t left = (index_t)p->count - index;
  x_t in[N];
  y_t out[N];
  UNROLL for (int i = 0; i < N; ++i) in[i] = x[index + MIN(i, left - 1)];
  STORE(N, convert_lanes(LOAD(N, in), index, tables, p), out);
  UNROLL for (int i = 0; i < N; ++i) {
    if (i < left) y[index + i] = out[i];
  }
}

KERNEL convert(global const x_t* restrict x, global y_t* restrict y,
               global const float* restrict x_table, global const float* restrict y_table,
               ConvertParams p, long first_group) {
  const Tables tables = {x_table, y_table};
  const int stride = GROUP_SIZE * N;
  const index_t start = GROUP_ID * (STEPS * stride);
  const index_t end = MIN(start + STEPS * stride, (index_t)p.count);
  index_t index = start + LOCAL_ID * N;
#if CPU
  for (; index + N <= end; index += N) {
    STORE(N, convert_lanes(LOAD(N, x + index), index, tables, &p), y + index);
  }
#else
  if (end == start + STEPS * stride) {
    xv in[STEPS];
    UNROLL for (int s = 0; s < STEPS; ++s) in[s] =
        LOAD_ALIGNED(STORED(X), N, x + index + s * stride);
    UNROLL for (int s = 0; s < STEPS; ++s, index += stride) {
      STORE_ALIGNED(STORED(Y), N, convert_lanes(in[s], index, tables, &p), y + index);
    }
  }
#endif
  NO_UNROLL for (; index < end; index += stride) convert_tail(x, y, index, tables, &p);
}
