// Where the terms of a row of a lie, for the products of a GPU.

#include "kernels/ops/product/rows.cl"

// Where a row of the tile is read.
typedef struct {
  uindex_t a;
  index_t origin[PRODUCT_WINDOWS];
} Source;

INLINE Source source_of(Row row) {
  const Source source = {row.a, {row.origin[0], row.origin[1], row.origin[2]}};
  return source;
}

// Where one term of the depth lies.
typedef struct {
  Tap tap;
  bool exists;
} Term;

INLINE Term term_at(index_t k, const Params* p) {
  Term term = {{{0, 0, 0}, 0}, k < (index_t)p->depth};
  index_t channel = k;
  if (p->windows > 0) {
    channel = peel(&k, p->channels);
    term.tap = tap_at(k, p);
  }
  term.tap.a += (uindex_t)channel * (uindex_t)p->a_step;
  return term;
}

INLINE bool row_has(Source row, Term term, const Params* p) {
  return term.exists & TAP_IS_INSIDE(row, term.tap, 0) & TAP_IS_INSIDE(row, term.tap, 1) &
         (TERM_WINDOWS < 3 || TAP_IS_INSIDE(row, term.tap, 2));
}
