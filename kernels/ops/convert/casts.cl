// Casts of N lanes from the type X to the type Y, with neither side quantized.

#include "kernels/common/floats.cl"
#include "kernels/ops/convert/params.h"

#define V(type) VEC(type, N)
#define TO(type, v) CONVERT(type, N, v)
#define BITS(type, v) AS(type, N, v)

typedef STORED(X) x_t;
typedef STORED(Y) y_t;
typedef V(STORED(X)) xv;
typedef V(STORED(Y)) yv;

// A comparison gives lanes as wide as its operands. This fits them to lanes of Y.
#define Y_MASK(comparison) TO(SIGNED_OF(Y), comparison)

// Plain comparisons, since on PoCL they are several times faster than min() and max().
#define CLAMP(v, least, most) MIN(MAX(v, least), most)

#if KIND(X) == DOUBLE || (X_QUANTIZED && KIND(Y) == DOUBLE)
#define REAL double
#define REAL_IS_DOUBLE 1
#else
#define REAL float
#define REAL_IS_DOUBLE 0
#endif
typedef V(REAL) real;

// Two roundings in a row can differ from one. They cannot if the first rounds to odd: it truncates,
// and sets the last bit if anything was lost.
#if REAL_IS_DOUBLE
INLINE V(float) to_odd_float(real v) {
  const V(float) nearest = TO(float, v);
  const real back = TO(double, nearest);
  const V(int) toward_zero = BITS(int, nearest) + TO(int, fabs(back) > fabs(v));
  return BITS(float, toward_zero | (TO(int, back != v) & 1));
}
#elif !IS_FLOAT(X) && !X_QUANTIZED && BYTES(X) >= 4
INLINE V(float) to_odd_float(xv x) {
  typedef V(UNSIGNED_OF(X)) bits;
  const bits size = x < (xv)0 ? -BITS(UNSIGNED_OF(X), x) : BITS(UNSIGNED_OF(X), x);
  const bits kept = (bits)(8 * BYTES(X) - 24);
  const bits unit = (bits)1 << (kept - MIN(clz(size), kept));
  const bits lost = size & (unit - (bits)1);
  const V(float) v = TO(float, lost != (bits)0 ? (size - lost) | unit : size);
  return TO(int, x < (xv)0) ? -v : v;
}
#endif

INLINE yv from_real(real v, bool nearest) {
#if KIND(Y) == BOOLEAN && !SUBNORMALS && !REAL_IS_DOUBLE
  return TO(uchar, Y_MASK(BITS(uint, v) << 1 != 0)) & (uchar)1;
#elif KIND(Y) == BOOLEAN
  return TO(uchar, Y_MASK(v != 0)) & (uchar)1;
#elif KIND(Y) == DOUBLE || KIND(Y) == SINGLE
  return TO(STORED(Y), v);
#elif IS_FLOAT(Y) && REAL_IS_DOUBLE
  return ENCODE(Y, N, to_odd_float(v));
#elif IS_FLOAT(Y)
  return ENCODE(Y, N, v);
#elif BYTES(Y) <= 2
  v = v == v ? v : (real)0;
  v = CLAMP(v, (real)LEAST(Y), (real)MOST(Y));
  if (nearest) v = rint(v);
  return TO(STORED(Y), TO(int, v));
#else
  // The largest integer may be no float, but the next one is: a power of two.
  const REAL beyond = (REAL)(MOST(Y) / 2 + 1) * 2;
  if (nearest) v = rint(v);
  const real fitting = v < beyond ? MAX(v, (real)LEAST(Y)) : (real)0;
  return Y_MASK(v >= beyond) ? (yv)MOST(Y) : TO(STORED(Y), fitting);
#endif
}

#if !IS_FLOAT(X) && !X_QUANTIZED
INLINE yv from_integer(xv x, const ConvertParams* p) {
#if KIND(Y) == BOOLEAN
  return TO(uchar, Y_MASK(x != (xv)0)) & (uchar)1;
#elif KIND(Y) == DOUBLE
  return TO(double, x);
#elif KIND(Y) == BFLOAT && BYTES(X) >= 4
  return ENCODE(Y, N, to_odd_float(x));
#elif IS_FLOAT(Y) && BYTES(X) <= 2
  return ENCODE(Y, N, SMALL_TO_FLOAT(N, TO(int, x)));
#elif IS_FLOAT(Y)
  return ENCODE(Y, N, TO(float, x));  // A float holds every integer in the range of a half.
#elif !CPU && BYTES(X) <= 2 && BYTES(Y) <= 2
  // A GPU has no narrow lanes.
  const V(int) wide = TO(int, x);
  const V(int) shifted = BYTES(Y) > BYTES(X) ? wide << (int)p->shift : wide >> (int)p->shift;
  const V(int) least = p->wrap ? INT_MIN : LEAST(Y), most = p->wrap ? INT_MAX : MOST(Y);
  return TO(STORED(Y), CLAMP(shifted, least, most));
#elif BYTES(Y) > BYTES(X)
  const xv least = (xv)((x_t)p->least), most = (xv)((x_t)p->most);
  const V(UNSIGNED_OF(Y)) widened = TO(UNSIGNED_OF(Y), CLAMP(x, least, most));
  return Y_MASK(x > most) ? (yv)MOST(Y) : BITS(STORED(Y), widened << (int)p->shift);
#else
  if (p->shift != 0) x >>= (int)p->shift;
  return TO(STORED(Y), CLAMP(x, (xv)((x_t)p->least), (xv)((x_t)p->most)));
#endif
}
#endif
