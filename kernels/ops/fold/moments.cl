// One pass towards a mean and a variance. A part of the elements is known by their number, their
// centre and the sum of their squared distances from it, so no large squares ever cancel.

#include "kernels/ops/fold/params.h"
#include "kernels/sweep/sweep.cl"

INLINE numberv centre_at(global const void* in, index_t at, const FoldParams* p) {
  return p->first ? load_x(in, at, (index_t)p->end) : load_numbers(in, at, (index_t)p->end);
}

KERNEL fold(global const void* restrict in, global const number_t* restrict in_squares,
            global const number_t* restrict in_counts, global number_t* restrict centres,
            global number_t* restrict out_squares, global number_t* restrict out_counts,
            FoldParams p, long first_group) {
  const index_t width = (index_t)p.sweep.width, slab = (index_t)p.slab, end = (index_t)p.end;
  FOR_EACH_STRETCH(s, p.sweep) FOR_EACH_VECTOR(column, s) {
    const index_t base = s.row * slab;
    // Distances from one of the terms lose fewer bits than the terms would.
    const numberv pivot = centre_at(in, base + column, &p);
    numberv count = 0, sum = 0, squares = 0;
    for (index_t place = column; place < slab; place += width) {
      const maskv present = first_lanes(slab - place);
      const numberv weight = p.first ? (numberv)1 : load_numbers(in_counts, base + place, end);
      count += present ? weight : 0;
      sum += present ? weight * (centre_at(in, base + place, &p) - pivot) : 0;
    }
    const numberv centre = p.centered ? pivot + sum / count : (numberv)0;
    for (index_t place = column; place < slab; place += width) {
      const numberv distance = centre_at(in, base + place, &p) - centre;
      numberv term = distance * distance;
      if (!p.first) {
        term = term * load_numbers(in_counts, base + place, end) +
               load_numbers(in_squares, base + place, end);
      }
      squares += first_lanes(slab - place) ? term : 0;
    }
    const index_t at = s.row * width + column;
    store_numbers(centre, centres + at, s.stop - column);
    store_numbers(p.last ? squares / count : squares, out_squares + at, s.stop - column);
    if (!p.last) store_numbers(count, out_counts + at, s.stop - column);
  }
}
