// From complete sums to elements of y: divide or rescale, round once, and saturate.

#include "kernels/ops/reduce/sums.cl"

#if IS_FLOAT(X)

// Which of two NaNs an addition keeps is up to the compiler, so every NaN becomes the same one.
#define DEFINE_FINISH(name, n)                                                                 \
  INLINE VEC(STORED(X), n) name(VEC(LANE, n) sum, const ReduceEnding* e) {                     \
    if (e->empty) sum = 0;                                                                     \
    if (e->divisor != 1) sum /= KIND(X) == DOUBLE ? (LANE)e->divisor : (LANE)e->float_divisor; \
    sum = sum == sum ? sum : (VEC(LANE, n))NAN;                                                \
    return ENCODE(X, n, sum);                                                                  \
  }
DEFINE_FINISH(finish, 1)
DEFINE_FINISH(finish_lanes, N)

#else

// The element whose distance from the zero point is `size`, or its negative.
INLINE x_t saturate(ulong size, bool negative, const ReduceEnding* e) {
  const ulong zero = e->y_zero_point;
  if (negative) return size > zero - (ulong)LEAST(X) ? LEAST(X) : (x_t)(zero - size);
  return size > (ulong)MOST(X) - zero ? MOST(X) : (x_t)(zero + size);
}

INLINE ulong round_quotient(ulong whole, ulong rest, const ReduceEnding* e) {
  const ulong to_next = e->divisor - rest;
  return whole + (!e->truncate && (rest > to_next || (rest == to_next && (whole & 1))));
}

#if SUMS_128
// size * mantissa * 2^exponent, from the leading 64 bits of each.
INLINE ulong rescale(ulong2 size, const ReduceEnding* e) {
  if (size.x == 0 && size.y == 0) return 0;
  const int zeros = size.y != 0 ? clz(size.y) : 64 + clz(size.x);
  const ulong leading =
      zeros >= 64 ? size.x << (zeros - 64) : size.y << zeros | size.x >> 1 >> (63 - zeros);
  const int shift = zeros - 128 - (int)e->exponent;
  if (shift <= 1) return ULONG_MAX;
  if (shift > 64) return 0;
  const ulong product = mul_hi(leading, e->mantissa);
  const ulong halves = product >> (shift - 1);
  const bool tie = halves << (shift - 1) == product;
  return (halves >> 1) + ((halves & 1) && (!tie || (halves & 2)));
}

INLINE ulong divide(ulong2 size, const ReduceEnding* e) {
  const ulong divisor = e->divisor;
  if (size.y >= divisor) return ULONG_MAX;
  if (size.y == 0) return round_quotient(size.x / divisor, size.x % divisor, e);
  NO_UNROLL for (int bit = 0; bit < 64;
                 ++bit) {  // Long division: (low, high) becomes (whole, rest).
    size = add_128(size, size);
    if (size.y >= divisor) size = (ulong2)(size.x | 1, size.y - divisor);
  }
  return round_quotient(size.x, size.y, e);
}

INLINE x_t finish(sum_t sum, const ReduceEnding* e) {
  const bool negative = (long)sum.y < 0;
  const ulong2 size = negative ? add_128(~sum, (ulong2)(1, 0)) : sum;
  return saturate(e->rescale ? rescale(size, e) : divide(size, e), negative, e);
}

#define finish_lanes finish
#else
#define DEFINE_FINISH_IN_FLOAT(name, n)                                                       \
  INLINE VEC(STORED(X), n) name(VEC(float, n) sum, const ReduceEnding* e) {                   \
    VEC(float, n) scaled = sum * e->multiplier;                                               \
    if (e->correction != 0) {                                                                 \
      const VEC(float, n) rest = fma(-scaled, (VEC(float, n))e->float_divisor, sum);          \
      scaled = fma(rest, (VEC(float, n))e->correction, scaled);                               \
    }                                                                                         \
    scaled = MIN(MAX(scaled, (VEC(float, n))e->least), (VEC(float, n))e->most);               \
    const VEC(int, n) whole = e->truncate ? CONVERT(int, n, scaled) : ROUND_SMALL(n, scaled); \
    return CONVERT(STORED(X), n, whole + (int)e->y_zero_point);                               \
  }
DEFINE_FINISH_IN_FLOAT(finish_in_float, 1)
DEFINE_FINISH_IN_FLOAT(finish_lanes_in_float, N)

// A lane adds at most 256 terms.
#if BYTES(X) == 1 && !SQUARE && !CPU
#define LANES_TO_FLOAT(sums) SMALL_TO_FLOAT(N, sums)
#else
#define LANES_TO_FLOAT(sums) CONVERT(float, N, sums)
#endif

static __attribute__((noinline)) ulong divide(ulong size, ulong divisor) { return size / divisor; }

INLINE x_t finish(sum_t sum, const ReduceEnding* e) {
  if (e->in_float) return finish_in_float((float)sum, e);
  const ulong size = abs(sum), whole = divide(size, e->divisor);
  return saturate(round_quotient(whole, size - whole * e->divisor, e), sum < 0, e);
}

INLINE xv finish_lanes(lanes_t sums, const ReduceEnding* e) {
  if (e->in_float) return finish_lanes_in_float(LANES_TO_FLOAT(sums), e);
  lane_t in[N];
  x_t out[N];
  STORE(N, sums, in);
  NO_UNROLL for (int i = 0; i < N; ++i) out[i] = finish(in[i], e);
  return LOAD(N, out);
}
#endif
#endif

// A pass writes to y if it is the last, and else to the sums that the next one reads.
INLINE void emit(sum_t sum, global void* out, index_t index, const ReduceParams* p) {
  if (p->last) {
    ((global x_t*)out)[index] = finish(sum, &p->ending);
  } else {
    ((global sum_t*)out)[index] = sum;
  }
}

// The same for N neighbours.
INLINE void emit_lanes(lanes_t sums, global void* out, index_t index, const ReduceParams* p) {
#if N == 1
  emit(sums, out, index, p);
#elif CPU
  if (p->last) {
    STORE(N, finish_lanes(sums, &p->ending), (global x_t*)out + index);
  } else {
    STORE(N, CONVERT(SUM, N, sums), (global sum_t*)out + index);
  }
#else
  if (p->last) {
    STORE_ALIGNED(uint, 4, as_uint4(finish_lanes(sums, &p->ending)), (global x_t*)out + index);
  } else {
    STORE_ALIGNED(SUM, N, CONVERT(SUM, N, sums), (global sum_t*)out + index);
  }
#endif
}
