// Quantizes each job's floats to u8, by their own range. A group takes one part of a job. The first
// kernel finds the range of each part, and the second joins those.

#if CPU
#define LANES 16
#else
#define LANES 4
#endif
#include "kernels/common/floats.cl"
#include "kernels/ops/integer/lanes.cl"
#include "kernels/ops/integer/params.h"

// A range is minus its least number, and its greatest. It holds 0, and a NaN does not count.
INLINE float2 joined(float2 range, float2 other) { return other > range ? other : range; }

INLINE float2 range_of_group(float2 own, local float2* ranges) {
#if GROUP_SIZE > 1
  ranges[LOCAL_ID] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int width = GROUP_SIZE / 2; width > 0; width /= 2) {
    if (LOCAL_ID < width) ranges[LOCAL_ID] = joined(ranges[LOCAL_ID], ranges[LOCAL_ID + width]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  own = ranges[0];
#endif
  return own;
}

#define FOR_EACH_VECTOR(i, count)                                                         \
  NO_UNROLL for (index_t i = part * (index_t)p.per_part + LOCAL_ID * LANES,               \
                 end = MIN((part + 1) * (index_t)p.per_part, (index_t)p.elements), count; \
                 count = MIN(LANES, end - i), i < end; i += GROUP_SIZE * LANES)

KERNEL find_ranges(global const float* restrict x, global float2* restrict parts, DynamicParams p,
                   long first_group) {
  local float2 ranges[GROUP_SIZE];
  if (p.elements == 0) return;
  index_t job = GROUP_ID;
  const index_t part = peel(&job, p.parts);
  floatv least = 0, most = 0;
  FOR_EACH_VECTOR(i, count) {
    const floatv v = load_floats(x + job * (index_t)p.elements + i, 1, count);
    least = v < least ? v : least;
    most = v > most ? v : most;
  }
  float lows[LANES], highs[LANES];
  STORE(LANES, least, lows);
  STORE(LANES, most, highs);
  float2 range = 0;
  UNROLL for (int i = 0; i < LANES; ++i) range = joined(range, (float2)(-lows[i], highs[i]));
  range = range_of_group(range, ranges);
  if (LOCAL_ID == 0) parts[GROUP_ID] = range;
}

// To the nearest, and 0 for a NaN.
INLINE bytev steps_of(floatv v, float scale, float zero_point) {
  const floatv stored = v / scale + ROUNDER - ROUNDER + zero_point;
  const floatv positive = stored > 0 ? stored : (floatv)0;
  return CONVERT(uchar, LANES,
                 AS(uint, LANES, (positive < 255 ? positive : (floatv)255) + ROUNDER));
}

KERNEL quantize_by_ranges(global const float* restrict x, global const float2* restrict parts,
                          global uchar* restrict y, global float* restrict scales,
                          global uchar* restrict zero_points, DynamicParams p, long first_group) {
  local float2 ranges[GROUP_SIZE];
  if (p.elements == 0) return;
  index_t job = GROUP_ID;
  const index_t part = peel(&job, p.parts), count = p.parts.value;
  float2 range = 0;
  for (index_t i = LOCAL_ID; i < count; i += GROUP_SIZE)
    range = joined(range, parts[job * count + i]);
  range = range_of_group(range, ranges);
  const float width = range.x + range.y, scale = width == 0 ? 1 : width / 255;
  const uchar zero_point = steps_of((floatv)range.x, scale, 0).s0;
  if (part == 0 && LOCAL_ID == 0) scales[job] = scale, zero_points[job] = zero_point;
  FOR_EACH_VECTOR(i, lanes) {
    const index_t at = job * (index_t)p.elements + i;
    store_uchars(steps_of(load_floats(x + at, 1, lanes), scale, zero_point), y + at, lanes);
  }
}
