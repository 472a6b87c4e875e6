// Adds two tensors of bytes in fixed point. An item takes a run of elements.

#include "kernels/ops/integer/fixed_point.cl"
#include "kernels/ops/integer/lanes.cl"
#include "kernels/ops/integer/params.h"

INLINE intv in_common_steps(bytev stored, int zero_point, FixedPoint factor) {
  return times_fixed_point((CONVERT(int, LANES, stored) - zero_point) << INTEGER_SUM_BITS, factor);
}

KERNEL integer_sum(global const uchar* a, global const uchar* b, global uchar* restrict y,
                   IntegerSumParams p, long first_group) {
  index_t job = ITEM_ID;
  const index_t first = peel(&job, p.items) * (index_t)p.per_item;
  if (job >= p.jobs) return;
  a += job * (index_t)p.job_stride[0];
  b += job * (index_t)p.job_stride[1];
  y += job * (index_t)p.elements;
  FixedPoint factors[3];
  UNROLL for (int i = 0; i < 3; ++i) {
    factors[i] = fixed_point_of((intv)(int)p.multipliers[i], (intv)(int)p.shifts[i]);
  }
  const bytev flip = (uchar)p.flip;
  const index_t end = MIN(first + (index_t)p.per_item, (index_t)p.elements);
  NO_UNROLL for (index_t i = first; i < end; i += LANES) {
    const int count = MIN(LANES, end - i);
    const intv sum =
        in_common_steps(load_uchars(a + i, 1, count) ^ flip, p.zero_points[0], factors[0]) +
        in_common_steps(load_uchars(b + i, 1, count) ^ flip, p.zero_points[1], factors[1]);
    store_uchars(bytes_within(times_fixed_point(sum, factors[2]), p.least, p.most, p.zero_point),
                 y + i, count);
  }
}
