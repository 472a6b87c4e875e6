// Terms and their sums, for each kind of element. An item adds vectors of N lanes (`lanes_t`), or
// single terms (`lane_t`). Between items and between passes, a sum is a `sum_t`.

#include "kernels/common/floats.cl"
#include "kernels/ops/reduce/params.h"

typedef STORED(X) x_t;
typedef VEC(STORED(X), N) xv;

#if SUMS_128
// Two's complement in (low, high). N is 1.
typedef ulong2 sum_t;
typedef ulong2 lane_t;
typedef ulong2 lanes_t;
#define ZERO 0
#define ADD(a, b) add_128(a, b)
#define TERMS(n, x, e) term_128(x, e)

INLINE ulong2 add_128(ulong2 a, ulong2 b) {
  const ulong low = a.x + b.x;
  return (ulong2)(low, a.y + b.y + (low < a.x));
}

INLINE ulong2 term_128(x_t x, const ReduceEnding* e) {
  const long value = (long)x - e->x_zero_point;
  const bool negative = (KIND(X) == SIGNED || BYTES(X) < 8) && value < 0;
  if (!SQUARE) return (ulong2)(value, negative ? ULONG_MAX : 0);
  // The square of 2^32 saturates every type, and keeps the sum within 128 bits.
  const ulong size = negative ? -(ulong)value : (ulong)value;
  return size >> 32 ? (ulong2)(0, 1) : (ulong2)(size * size, 0);
}
#else
#if KIND(X) == DOUBLE
#define LANE double
#define SUM double
#elif IS_FLOAT(X)
#define LANE float
#define SUM float
#elif CPU && N == 16
// A term has 9 bits, and a lane takes at most CPU_CHAIN of them.
#define LANE short
#define SUM long
#else
// A term has 16 bits, and a lane takes few enough of them.
#define LANE int
#define SUM long
#endif
typedef SUM sum_t;
typedef LANE lane_t;
typedef VEC(LANE, N) lanes_t;
#define ADD(a, b) ((a) + (b))
#if IS_FLOAT(X)
#define ZERO (-0.0f)  // The one float that changes nothing it is added to.
#define VALUES(n, x, e) DECODE(X, n, x)
#else
#define ZERO 0
#define VALUES(n, x, e) (CONVERT(LANE, n, x) - (LANE)(e)->x_zero_point)
#endif
#if SQUARE
#define TERMS(n, x, e) (VALUES(n, x, e) * VALUES(n, x, e))
#else
#define TERMS(n, x, e) VALUES(n, x, e)
#endif
#endif

// The sum of the lanes, as a tree.
INLINE sum_t total(lanes_t v) {
#if N == 1
  return v;
#else
#if IS_FLOAT(X)
  lane_t lanes[N];
  STORE(N, v, lanes);
#else
  int lanes[N];
  STORE(N, CONVERT(int, N, v), lanes);
#endif
  UNROLL for (int step = N / 2; step > 0; step /= 2) {
    UNROLL for (int i = 0; i < N / 2; ++i) {
      if (i < step) lanes[i] += lanes[i + step];
    }
  }
  return lanes[0];
#endif
}
