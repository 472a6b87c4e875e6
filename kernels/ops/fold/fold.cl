// One pass of a product, or of a search for the largest or smallest element or its index.

#include "kernels/ops/fold/params.h"
#include "kernels/sweep/sweep.cl"

// A minimum is a maximum in the opposite order.
INLINE numberv flipped(numberv v, const FoldParams* p) {
#if IS_FLOAT(X)
  return p->least ? -v : v;
#else
  return p->least ? ~v : v;
#endif
}

INLINE numberv times(numberv a, numberv b) {
#if IS_FLOAT(X)
  return a * b;
#else  // Only unsigned numbers may overflow.
  return AS(NUMBER, LANES, AS(PASTE(u, MASK), LANES, a) * AS(PASTE(u, MASK), LANES, b));
#endif
}

INLINE numberv term_at(global const void* in, index_t at, const FoldParams* p) {
  const index_t end = (index_t)p->end;
  return flipped(p->first ? load_x(in, at, end) : load_numbers(in, at, end), p);
}

// An element's place in its slab of x, with the sign that makes the preferred one the largest.
INLINE longv key_at(global const long* keys, index_t base, index_t place, const FoldParams* p) {
  if (!p->first) return load_longs(keys, base + place, (index_t)p->end);
  const longv places = CONVERT(long, LANES, LANE_NUMBERS) + place;
  return p->direction > 0 ? places : -places;
}

INLINE void store_indices(longv keys, global long* to, index_t count, const FoldParams* p) {
  long lanes[LANES];
  STORE(LANES, keys, lanes);
  NO_UNROLL for (int i = 0; i < MIN(count, LANES); ++i) {
    to[i] = quotient((index_t)(lanes[i] * p->direction), p->inner);
  }
}

KERNEL fold(global const void* restrict in, global const long* restrict in_keys,
            global const void* in_unused, global void* restrict out, global long* restrict out_keys,
            global void* out_unused, FoldParams p, long first_group) {
  const index_t width = (index_t)p.sweep.width, slab = (index_t)p.slab;
  FOR_EACH_STRETCH(s, p.sweep) FOR_EACH_VECTOR(column, s) {
    const index_t base = s.row * slab;
    numberv result = term_at(in, base + column, &p);
    longv key = INDEX ? key_at(in_keys, base, column, &p) : 0;
    for (index_t place = column + width; place < slab; place += width) {
      const numberv term = term_at(in, base + place, &p);
      const maskv present = first_lanes(slab - place);
#if PRODUCT
      result = present ? times(result, term) : result;
#else
      maskv wins = present & above(term, result);
#if INDEX
      const longv other = key_at(in_keys, base, place, &p);
      wins |= present & !above(result, term) & CONVERT(MASK, LANES, other > key);
      key = CONVERT(long, LANES, wins) ? other : key;
#endif
      result = wins ? term : result;
#endif
    }
    result = flipped(result, &p);
    const index_t at = s.row * width + column, count = s.stop - column;
    if (!p.last) {
      store_numbers(result, (global number_t*)out + at, count);
      if (INDEX) store_longs(key, out_keys + at, count);
    } else if (INDEX) {
      store_indices(key, (global long*)out + at, count, &p);
    } else {
      store_x(result, (global x_t*)out + at, count);
    }
  }
}
