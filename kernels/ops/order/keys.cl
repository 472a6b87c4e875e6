// Unsigned keys that are ordered like the numbers of type X. Both zeros have one key, and NaN has
// the greatest.

#include "kernels/common/types.cl"

typedef UNSIGNED_OF(X) bits_t;

INLINE bits_t key_of(bits_t bits) {
  const bits_t sign = (bits_t)1 << (8 * BYTES(X) - 1);
#if IS_FLOAT(X)
  const int fraction = KIND(X) == HALF ? 10 : KIND(X) == BFLOAT ? 7 : KIND(X) == SINGLE ? 23 : 52;
  const bits_t infinity = sign - ((bits_t)1 << fraction), magnitude = bits & (sign - 1);
  return magnitude > infinity ? (bits_t)-1 : bits & sign ? sign - magnitude : sign + magnitude;
#else
  return KIND(X) == SIGNED ? bits ^ sign : bits;
#endif
}
