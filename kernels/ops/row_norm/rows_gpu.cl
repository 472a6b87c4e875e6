// Norms of rows on a GPU: a team of neighbouring members shares a row.

#define GPU_VECTORS
#include "kernels/ops/row_norm/rows.cl"

// The members that this item stands for, if their teams have a row.
#define FOR_EACH_MEMBER(slot)                                                      \
  UNROLL for (int turn = 0, slot = LOCAL_ID; turn < ROW_NORM_MEMBERS / GROUP_SIZE; \
              ++turn, slot += GROUP_SIZE) if (first_row + (slot >> team_log2) < (index_t)p.rows)

#define ROW_OF(slot) row_at(x, first_row + (slot >> team_log2), slot & (team - 1), team, &p)

#define ROW_BUFFERS                                                                                \
  global const x_t *restrict x, global const x_t *restrict scale, global const x_t *restrict bias, \
      global x_t *restrict y, global number_t *restrict anchors, global number_t *restrict factors

INLINE number_t sum_of_lanes(numberv v) { return (v.x + v.z) + (v.y + v.w); }

INLINE number_t anchor_of_lanes(numberv v) {
  v.lo = JOIN_ANCHORS(v.lo, v.hi);
  return JOIN_ANCHORS(v.x, v.y);
}

// The parts of the member's team, joined into four lanes.
#define JOIN_TEAM(all, parts, JOIN)                                          \
  for (int rank = 0; rank < team; rank += 4) {                               \
    UNROLL for (int i = 0; i < 4; ++i) {                                     \
      if (i < team) all[i] = JOIN(all[i], parts[(slot & -team) + rank + i]); \
    }                                                                        \
  }
#define PLUS(a, b) ((a) + (b))

// It must add in the same order as row_norm, which takes its place in a smaller work-group.
#if HOLDS_ROWS
#include "kernels/ops/row_norm/held_gpu.cl"
#endif

KERNEL row_norm(ROW_BUFFERS, RowNormParams p, long first_group) {
  local number_t parts[ROW_NORM_MEMBERS], sums[ROW_NORM_MEMBERS], peaks[ROW_NORM_MEMBERS];
  const int team_log2 = (int)p.team_log2, team = 1 << team_log2;
  const index_t first_row = GROUP_ID * (ROW_NORM_MEMBERS >> team_log2);
  number_t anchor[ROW_NORM_MEMBERS / GROUP_SIZE];

  FOR_EACH_MEMBER(slot) {
    // The passes wait for each load in turn, so all lines of the row are asked for at once.
    const Row row = ROW_OF(slot);
    const index_t ahead = (slot & (team - 1)) * (128 / BYTES(X));
    if (ahead < (index_t)p.length) fetch_ahead(x + row.start + ahead, 1);
    parts[slot] = anchor_of_lanes(anchor_parts(row, &p));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_EACH_MEMBER(slot) {
    number_t all[4] = {ANCHOR_START, ANCHOR_START, ANCHOR_START, ANCHOR_START};
    JOIN_TEAM(all, parts, JOIN_ANCHORS)
    anchor[turn] = anchor_of(ROW_OF(slot), anchor_of_lanes(vload4(0, all)), &p);
    numberv own_peaks;
    sums[slot] = sum_of_lanes(sum_parts(ROW_OF(slot), anchor[turn], &own_peaks, &p));
    peaks[slot] = sum_of_lanes(own_peaks);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_EACH_MEMBER(slot) {
    number_t sum[4] = {0}, all_peaks[4] = {0};
    JOIN_TEAM(sum, sums, PLUS)
    JOIN_TEAM(all_peaks, peaks, PLUS)
    const number_t whole =
        joined_sum(sum_of_lanes(vload4(0, sum)), sum_of_lanes(vload4(0, all_peaks)));
    write_row(ROW_OF(slot), anchor[turn], whole, scale, bias, y, anchors, factors, &p);
  }
}
