// convert. A group takes STEPS * GROUP_SIZE vectors of N elements. On a GPU its items interleave,
// and load all their vectors before they store any; on a CPU its one item runs through them.
//
// X_QUANTIZED and Y_QUANTIZED are 0 (plain), PER_TENSOR or PER_AXIS.

#include "kernels/common/lookahead.cl"
#include "kernels/ops/convert/quantize.cl"

#define PER_TENSOR 1
#define PER_AXIS 2

typedef struct {
  global const float* x;
  global const float* y;
} Tables;

// The scales and zero points of x and of y.
typedef struct {
  Pairs from, to;
} Scales;

// Those of the N elements from `index` on. If `uniform`, they all lie in one channel.
INLINE Scales scales_at(index_t index, const bool uniform, Tables tables, const ConvertParams* p) {
  Scales scales = {{(V(float))p->x_scale, (V(int))((int)p->x_zero_point)},
                   {(V(float))p->y_scale, (V(int))((int)p->y_zero_point)}};
  if (X_QUANTIZED == PER_AXIS) scales.from = look_up(tables.x, p->x_channels, index, uniform);
  if (Y_QUANTIZED == PER_AXIS) scales.to = look_up(tables.y, p->y_channels, index, uniform);
  return scales;
}

// Whether x or y has channels, and `count` elements from `index` on lie in one.
INLINE bool in_one_channel(index_t index, int count, const ConvertParams* p) {
  if (X_QUANTIZED == PER_AXIS && left_in_run(p->x_channels, index) < count) return false;
  if (Y_QUANTIZED == PER_AXIS && left_in_run(p->y_channels, index) < count) return false;
  return X_QUANTIZED == PER_AXIS || Y_QUANTIZED == PER_AXIS;
}

INLINE yv convert_lanes(xv x, Scales scales, const ConvertParams* p) {
  const Pairs from = scales.from, to = scales.to;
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
  STORE(N, convert_lanes(LOAD(N, in), scales_at(index, false, tables, p), p), out);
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
  // A core fetches faster from two places than from one.
#define CONVERT_AT(i) \
  STORE(N, convert_lanes(LOAD(N, x + (i)), scales_at(i, false, tables, &p), &p), y + (i))
  const index_t apart = MAX(end - start, 0) / (2 * N) * N;
  for (; index < start + apart; index += N) {
    CONVERT_AT(index);
    CONVERT_AT(index + apart);
  }
  index += apart;
#else
  look_ahead(x, GROUP_ID, p.ahead);
  if (end == start + STEPS * stride) {
    xv in[STEPS];
    UNROLL for (int s = 0; s < STEPS; ++s) in[s] =
        LOAD_ALIGNED(STORED(X), N, x + index + s * stride);
    if (in_one_channel(start, STEPS * stride, &p)) {
      const Scales scales = scales_at(start, true, tables, &p);
      UNROLL for (int s = 0; s < STEPS; ++s, index += stride) {
        STORE_ALIGNED(STORED(Y), N, convert_lanes(in[s], scales, &p), y + index);
      }
      return;
    }
    UNROLL for (int s = 0; s < STEPS; ++s, index += stride) {
      const Scales scales = scales_at(index, false, tables, &p);
      STORE_ALIGNED(STORED(Y), N, convert_lanes(in[s], scales, &p), y + index);
    }
  }
#endif
  NO_UNROLL for (; index < end; index += stride) convert_tail(x, y, index, tables, &p);
}
