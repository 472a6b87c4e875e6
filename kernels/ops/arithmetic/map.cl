// What the two shapes of a Map share. The includer defines WIDTH, the lanes of `evaluate`.

#include "kernels/common/floats.cl"
#include "kernels/ops/arithmetic/params.h"

typedef STORED(X) x_t;
typedef VEC(STORED(X), N) xv;
typedef VEC(STORED(X), WIDTH) bits_t;

#define MAP_BUFFERS                                                     \
  global const x_t *restrict a, global const MapAxis *restrict a_table, \
      global const x_t *restrict b, global const MapAxis *restrict b_table, global x_t *restrict y

#if KIND(X) == DOUBLE
typedef VEC(double, WIDTH) value_t;
#elif IS_FLOAT(X)
typedef VEC(float, WIDTH) value_t;
#elif WIDTH == 1 && BYTES(X) < 4
typedef uint value_t;  // A narrower scalar would be promoted to int, which must not overflow.
#else
typedef bits_t value_t;
#endif

INLINE value_t express(value_t a, value_t b, int expression) {
#define EXPRESSION_CASE(name, formula) \
  case name:                           \
    return formula;
  switch (expression) { FOR_EACH_EXPRESSION(EXPRESSION_CASE) }
  return a;
}

// From stored bits to stored bits. A convolution's epilogue must give the same bytes.
INLINE bits_t evaluate(bits_t a_bits, bits_t b_bits, const MapParams* p) {
#if IS_FLOAT(X)
  const value_t a = DECODE(X, WIDTH, a_bits), b = DECODE(X, WIDTH, b_bits);
  const value_t least = p->least, most = p->most;
  // Of two NaNs a CPU keeps the first, and the compiler may swap them in one copy of this code.
  // An expression that does not pass NaN on would need `b` as it is.
  value_t v = express(a, a != a ? a : b, (int)p->expression);
  v = v < least ? least : v;
  v = v > most ? most : v;
  return ENCODE(X, WIDTH, v);
#else
  const bits_t sign = (x_t)p->sign, least = (x_t)p->least_bits, most = (x_t)p->most_bits;
  bits_t v = (bits_t)express(a_bits, b_bits, (int)p->expression) ^ sign;
  v = MAX(v, least);
  return MIN(v, most) ^ sign;
#endif
}

// An index of y as an operand sees it: its place in a run, that run's place among the rows, and
// where in the operand that run starts.
typedef struct {
  index_t in_run, row, start;
} Place;

INLINE Place place_of(index_t index, const MapOperand* o, global const MapAxis* table) {
  Place place;
  place.in_run = peel(&index, o->run.length);
  place.row = peel(&index, o->rows.length);
  place.start = place.row * (index_t)o->rows.stride;
  NO_UNROLL for (int axis = 0; axis < (int)o->table_axes; ++axis) {
    place.start += peel(&index, table[axis].length) * (index_t)table[axis].stride;
  }
  place.start += index * (index_t)o->outer_stride;
  return place;
}
