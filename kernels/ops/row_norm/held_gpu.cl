// Standardizes rows that are made of aligned vectors, and short enough for a team's registers. All
// its loads are in flight at once. It is a part of rows_gpu.cl.

#define FOR_HELD(k) UNROLL for (int k = 0; k < ROW_NORM_HELD; ++k) if (k < count)

// A team has at least four members.
INLINE float sum_of_team(float4 own, local float4* parts, int team) {
  ((local float*)parts)[LOCAL_ID] = sum_of_lanes(own);
  barrier(CLK_LOCAL_MEM_FENCE);
  float4 sum = 0;
  NO_UNROLL for (int i = 0; i < team / 4; ++i) sum += parts[(LOCAL_ID & -team) / 4 + i];
  return sum_of_lanes(sum);
}

// It may not return early: PoCL would then take every branch after the barriers as one item does.
KERNEL held_rows(ROW_BUFFERS, RowNormParams p, long first_group) {
  local float4 parts[2][GROUP_SIZE / 4];
  const int team = 1 << p.team_log2;
  const index_t number = GROUP_ID * (GROUP_SIZE >> p.team_log2) + (LOCAL_ID >> p.team_log2);
  const index_t length = number < (index_t)p.rows ? (index_t)p.length : 0;
  const Row row = row_at(x, MIN(number, (index_t)p.rows - 1), LOCAL_ID & (team - 1), team, &p);
  const int count = (length - row.first + row.step - 1) >> (p.team_log2 + 2);
  x += row.start + row.first, y += number * length + row.first;
  scale += row.job * (index_t)p.scale_stride + row.first;
  bias += row.job * (index_t)p.bias_stride + row.first;
  float4 v[ROW_NORM_HELD], sum = 0, squares = 0;
  UNROLL for (int k = 0; k < ROW_NORM_HELD; ++k) {
    v[k] = READ_FLOATS(4, ADVANCE(x, 4 * k, team), k < count);
  }
  const float pivot = length > 0 ? pivot_of(row) : 0;
  FOR_HELD(k) sum += v[k] - pivot;
  const float mean = pivot + sum_of_team(sum, parts[0], team) / p.length;
  const float anchor = p.centered ? mean : 0;
  FOR_HELD(k) v[k] -= anchor, squares += v[k] * v[k];
  const float factor = factor_of(sum_of_team(squares, parts[1], team), &p);
  FOR_HELD(k) {
    v[k] *= factor;
    if (p.scale_end > 0) v[k] *= READ_FLOATS(4, ADVANCE(scale, 4 * k, team), true);
    if (p.bias_end > 0) v[k] += READ_FLOATS(4, ADVANCE(bias, 4 * k, team), true);
    WRITE_FLOATS(4, v[k], ADVANCE(y, 4 * k, team));
  }
  if (row.first == 0 && length > 0) anchors[number] = anchor, factors[number] = factor;
}
