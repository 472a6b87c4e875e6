// Quantizing and dequantizing N lanes.

#include "kernels/ops/convert/casts.cl"

typedef struct {
  V(float) scale;
  V(int) zero_point;
} Pairs;

// The elements from `index` on that share its channel.
INLINE index_t left_in_run(ChannelMap map, index_t index) {
  return (index_t)map.run.value - peel(&index, map.run);
}

// The pairs of the N elements from `index` on. A table holds `period + N` scales, the last N
// repeating the first, and then as many zero points. `run` is 1, or at least N.
INLINE Pairs look_up(global const float* table, ChannelMap map, index_t index, const bool uniform) {
  global const int* const zero_points = (global const int*)table + map.period.value + N;
  const index_t left = left_in_run(map, index);
  index = quotient(index, map.run);
  const index_t channel = peel(&index, map.period);
  Pairs pairs = {(V(float))table[channel], (V(int))zero_points[channel]};
  if (uniform) return pairs;
  if (map.run.value == 1) {
    pairs.scale = LOAD(N, table + channel);
    pairs.zero_point = LOAD(N, zero_points + channel);
  } else if (left < N) {
    const int lanes[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const V(int) in_next = LOAD(N, lanes) >= (int)left;
    pairs.scale = in_next ? (V(float))table[channel + 1] : pairs.scale;
    pairs.zero_point = in_next ? (V(int))zero_points[channel + 1] : pairs.zero_point;
  }
  return pairs;
}

#if X_QUANTIZED
INLINE real dequantize(xv x, Pairs q) {
#if BYTES(X) <= 2
  return TO(REAL, SMALL_TO_FLOAT(N, TO(int, x) - q.zero_point)) * TO(REAL, q.scale);
#else
  return TO(REAL, TO(long, x) - TO(long, q.zero_point)) * TO(REAL, q.scale);
#endif
}
#endif

#if Y_QUANTIZED
INLINE V(float) divide(V(float) a, V(float) b) {
  const V(float) q = a / b;
#if EXACT_DIVIDE
  return q;
#else
  const V(float) corrected = fma(fma(-q, b, a), 1.0f / b, q);
  return isfinite(corrected) ? corrected : q;
#endif
}

// Adds the zero point to whole numbers, and saturates.
INLINE yv offset(V(long) steps, Pairs q) {
  steps += TO(long, q.zero_point);
  return TO(STORED(Y), CLAMP(steps, (V(long))LEAST(Y), (V(long))MOST(Y)));
}

// NaN becomes the zero point.
INLINE yv quantize(V(float) v, Pairs q) {
  v = divide(v, q.scale);
  v = v == v ? v : (V(float))0;
#if BYTES(Y) <= 2
  v = CLAMP(v, (V(float)) - 0x1p20f, (V(float))0x1p20f);
  const V(int) stored = ROUND_SMALL(N, v) + q.zero_point;
  return TO(STORED(Y), CLAMP(stored, (V(int))LEAST(Y), (V(int))MOST(Y)));
#else
  return offset(TO(long, rint(CLAMP(v, (V(float)) - 0x1p40f, (V(float))0x1p40f))), q);
#endif
}
#endif

#if X_QUANTIZED && Y_QUANTIZED
// With equal scales, only the zero point moves.
INLINE yv requantize(xv x, Pairs from, Pairs to) {
#if BYTES(X) <= 2 && BYTES(Y) <= 2
  const V(int) stored = TO(int, x) - from.zero_point + to.zero_point;
  const yv moved = TO(STORED(Y), CLAMP(stored, (V(int))LEAST(Y), (V(int))MOST(Y)));
#else
  const yv moved = offset(TO(long, x) - TO(long, from.zero_point), to);
#endif
  const V(int) equal = from.scale == to.scale;
  return all(equal) ? moved : Y_MASK(equal) ? moved : quantize(dequantize(x, from), to);
}
#endif
