// Norms of rows on a CPU: an item takes whole rows, one after another.

#include "kernels/ops/row_norm/rows.cl"

INLINE number_t sum_of_lanes(numberv v) {
  v.lo += v.hi;
  v.s0123 += v.s4567;
  v.s01 += v.s23;
  return v.s0 + v.s1;
}

KERNEL row_norm(global const x_t* restrict x, global const x_t* restrict scale,
                global const x_t* restrict bias, global x_t* restrict y,
                global number_t* restrict anchors, global number_t* restrict factors,
                RowNormParams p, long first_group) {
  const index_t end = MIN((GROUP_ID + 1) * p.per_item, p.rows);
  for (index_t number = GROUP_ID * p.per_item; number < end; ++number) {
    const Row row = row_at(x, number, 0, 1, &p);
    numberv v = anchor_parts(row, &p);
    v.lo = JOIN_ANCHORS(v.lo, v.hi);
    v.s0123 = JOIN_ANCHORS(v.s0123, v.s4567);
    v.s01 = JOIN_ANCHORS(v.s01, v.s23);
    const number_t anchor = anchor_of(row, JOIN_ANCHORS(v.s0, v.s1), &p);
    numberv peaks;
    const number_t sum = sum_of_lanes(sum_parts(row, anchor, &peaks, &p));
    write_row(row, anchor, joined_sum(sum, sum_of_lanes(peaks)), scale, bias, y, anchors, factors,
              &p);
  }
}
