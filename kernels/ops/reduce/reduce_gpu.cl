// Reductions on a GPU. The kernels named reduce_* read x, and those named combine_* read the sums
// of an earlier pass. A team of items shares an output, and adds up its members' sums in local
// memory. Every item passes every barrier, even in a team of one: PoCL miscompiles a return before.

#include "kernels/ops/reduce/shares_gpu.cl"

// The sum of `count` values, a power of two, that lie `stride` apart.
#define DEFINE_SUM_OF_TEAM(name, type)                                                             \
  INLINE type name(local const type* values, int count, int stride) {                              \
    if (count < 4) return count == 1 ? values[0] : ADD(values[0], values[stride]);                 \
    type sum = ZERO;                                                                               \
    for (; count > 0; count -= 4, values += 4 * stride) {                                          \
      sum = ADD(sum,                                                                               \
                ADD(ADD(values[0], values[stride]), ADD(values[2 * stride], values[3 * stride]))); \
    }                                                                                              \
    return sum;                                                                                    \
  }
DEFINE_SUM_OF_TEAM(team_lanes, lane_t)
DEFINE_SUM_OF_TEAM(team_sums, sum_t)

#define TEAM (1 << (int)p->team_log2)
#define TEAMS (GROUP_SIZE >> (int)p->team_log2)

// Columns. A slab is folded to `width`. A team takes `lanes` neighbouring columns of that, and its
// members, which lie TEAMS items apart, take turns at the rows.
INLINE Share column_share(index_t output, const ReduceParams* p) {
  const index_t width = (index_t)p->width.value, member = LOCAL_ID >> (31 - clz(TEAMS));
  index_t slab = output;
  const index_t column = peel(&slab, p->width), start = slab * (index_t)p->slab;
  const Share share = {start + column + member * width,
                       output < (index_t)p->outputs ? start + (index_t)p->slab : 0,
                       MAX(width, 1) << (int)p->team_log2};
  return share;
}

#define DEFINE_COLUMNS(name, in_t, partial_t, lanes, sum_share, emit_alone, value_t, sum_team) \
  KERNEL name(global const in_t* restrict in, global void* restrict out, ReduceParams params,  \
              long first_group) {                                                              \
    local partial_t sums[GROUP_SIZE];                                                          \
    const ReduceParams* const p = &params;                                                     \
    const int columns = TEAMS * lanes;                                                         \
    const index_t first = GROUP_ID * columns;                                                  \
    const index_t output = first + (LOCAL_ID & (TEAMS - 1)) * lanes;                           \
    const partial_t sum = sum_share(in, column_share(output, p), &p->ending);                  \
    if (TEAM > 1) sums[LOCAL_ID] = sum;                                                        \
    if (TEAM == 1 && output < (index_t)p->outputs) emit_alone(sum, out, output, p);            \
    barrier(CLK_LOCAL_MEM_FENCE);                                                              \
    const int count = TEAM == 1 ? 0 : MIN(columns, (index_t)p->outputs - first);               \
    NO_UNROLL for (int i = LOCAL_ID; i < count; i += GROUP_SIZE) {                             \
      emit(sum_team((local const value_t*)sums + i, TEAM, columns), out, first + i, p);        \
    }                                                                                          \
  }

#define SUM_ALIGNED(in, share, ending) sum_vectors(in, true, share, ending)
DEFINE_COLUMNS(reduce_column_vectors, x_t, lanes_t, N, SUM_ALIGNED, emit_lanes, lane_t, team_lanes)
DEFINE_COLUMNS(reduce_columns, x_t, lane_t, 1, sum_elements, emit, lane_t, team_lanes)
DEFINE_COLUMNS(combine_columns, sum_t, sum_t, 1, sum_sums, emit, sum_t, team_sums)

#if BYTES(X) < 4 && N > 1
// The slabs are not whole vectors, so a share's last vector may be cut short.
INLINE lanes_t sum_shifted(global const x_t* x, Share share, const ReduceEnding* e) {
  const index_t end = share.end, last = end - 1 - (end - 1 - share.first) % share.stride;
  const bool cut = share.first < end && last + N + 4 / BYTES(X) > end;
  if (cut) share.end = last;
  const lanes_t sums = sum_vectors(x, false, share, e);
  if (!cut) return sums;
  lane_t rest[N];
  UNROLL for (int i = 0; i < N; ++i) rest[i] = last + i < end ? TERMS(1, x[last + i], e) : ZERO;
  return sums + LOAD(N, rest);
}
DEFINE_COLUMNS(reduce_shifted_columns, x_t, lanes_t, N, sum_shifted, emit_lanes, lane_t, team_lanes)

// A few long rows of narrow elements that are not whole vectors, like the planes of an odd image.
// An item takes an aligned vector of y, wherever its terms lie.
KERNEL reduce_planes(global const x_t* restrict x, global void* restrict out, ReduceParams params,
                     long first_group) {
  const ReduceParams* const p = &params;
  const index_t first = ITEM_ID * N, outputs = (index_t)p->outputs;
  if (first >= outputs) return;
  const Share share = column_share(first, p);
  index_t slab = first;
  if (peel(&slab, p->width) + 2 * N <= (index_t)p->width.value) {
    emit_lanes(sum_vectors(x, false, share, &p->ending), out, first, p);
    return;
  }
  NO_UNROLL for (index_t output = first; output < MIN(first + N, outputs); ++output) {
    emit(sum_elements(x, column_share(output, p), &p->ending), out, output, p);
  }
}
#endif

// Rows. A team of neighbouring members takes one segment of a row. With NVIDIA's compiler even a
// loop of one turn, unrolled or not, slows a small mean by 13%.
#if GROUP_SIZE == ROW_MEMBERS
#define FOR_EACH(member) member = LOCAL_ID;
#else
#define FOR_EACH(member) \
  for (int turn = 0; member = turn + LOCAL_ID, turn < ROW_MEMBERS; turn += GROUP_SIZE)
#endif

// All elements of the segment.
INLINE Share segment_of(index_t group, int member, const ReduceParams* p) {
  const index_t output = (group * ROW_MEMBERS + member) >> (int)p->team_log2;
  index_t row = output;
  const index_t from = peel(&row, p->width) * (index_t)p->segment, start = row * (index_t)p->slab;
  const Share all = {start + from, start + MIN(from + (index_t)p->segment, (index_t)p->slab), 1};
  const Share none = {0, 0, 1};
  return output < (index_t)p->outputs ? all : none;
}

// A member's share of a segment, if each takes `lanes` elements at a time.
INLINE Share row_share(Share segment, int member, int lanes, const ReduceParams* p) {
  const Share share = {segment.first + (member & (TEAM - 1)) * lanes, segment.end, TEAM * lanes};
  return share;
}

// `sums` has one for each member.
INLINE void emit_teams(local sum_t* sums, global void* out, index_t group, const ReduceParams* p) {
  const int teams = ROW_MEMBERS >> (int)p->team_log2;
  int member;
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_EACH(member) {
    if (TEAM > 16 && (member & (TEAM - 1)) < 16) {
      sums[member] = team_sums(sums + member, TEAM / 16, 16);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_EACH(member) {
    const index_t output = group * teams + member;
    if (member < teams && output < (index_t)p->outputs) {
      emit(team_sums(sums + member * TEAM, MIN(TEAM, 16), 1), out, output, p);
    }
  }
}

KERNEL reduce_row_vectors(global const x_t* restrict x, global void* restrict out, ReduceParams p,
                          long first_group) {
  local sum_t sums[ROW_MEMBERS];
  int member;
  FOR_EACH(member) {
    const Share share = row_share(segment_of(GROUP_ID, member, &p), member, N, &p);
    sums[member] = total(sum_vectors(x, true, share, &p.ending));
  }
  emit_teams(sums, out, GROUP_ID, &p);
}

// Rows that are not whole vectors. The last few elements of a segment are read one by one.
KERNEL reduce_rows(global const x_t* restrict x, global void* restrict out, ReduceParams p,
                   long first_group) {
  local sum_t sums[ROW_MEMBERS];
  int member;
  FOR_EACH(member) {
    Share vectors = segment_of(GROUP_ID, member, &p), rest = vectors;
    const int overreach = BYTES(X) < 4 ? 4 / BYTES(X) : 0;
    rest.first = vectors.end = vectors.first + MAX(rest.end - rest.first - overreach, 0) / N * N;
    const lane_t last = sum_elements(x, row_share(rest, member, 1, &p), &p.ending);
    const sum_t sum = total(sum_vectors(x, false, row_share(vectors, member, N, &p), &p.ending));
    sums[member] = ADD(sum, last);
  }
  emit_teams(sums, out, GROUP_ID, &p);
}

KERNEL combine_rows(global const sum_t* restrict in, global void* restrict out, ReduceParams p,
                    long first_group) {
  local sum_t sums[ROW_MEMBERS];
  int member;
  FOR_EACH(member) {
    const Share share = row_share(segment_of(GROUP_ID, member, &p), member, 1, &p);
    sums[member] = sum_sums(in, share, &p.ending);
  }
  emit_teams(sums, out, GROUP_ID, &p);
}

// A group's copy of `count` elements. An item has all its loads in flight before its first store.
INLINE void fill_tile(local uint4* tile, global const x_t* x, int count) {
  enum { kLanes = 16 / BYTES(X), kTurns = SLAB_TILE_BYTES / 16 / GROUP_SIZE };
  const int vectors = count / kLanes;
  uint4 held[kTurns];
  UNROLL for (int turn = 0; turn < kTurns; ++turn) {
    const int v = turn * GROUP_SIZE + LOCAL_ID;
    if (v < vectors) held[turn] = load_once(x + v * kLanes);
  }
  UNROLL for (int turn = 0; turn < kTurns; ++turn) {
    const int v = turn * GROUP_SIZE + LOCAL_ID;
    if (v < vectors) tile[v] = held[turn];
  }
  NO_UNROLL for (int i = vectors * kLanes + LOCAL_ID; i < count; i += GROUP_SIZE) {
    ((local x_t*)tile)[i] = x[i];
  }
}

// Small slabs that are not whole vectors. A group copies many to local memory in aligned vectors,
// and its items then sum from there. `per_item` slabs are whole vectors.
KERNEL reduce_slabs(global const x_t* restrict x, global void* restrict out, ReduceParams p,
                    long first_group) {
  local uint4 tile[SLAB_TILE_BYTES / 16];
  local x_t* const elements = (local x_t*)tile;
  const int slab = (int)p.slab, inner = (int)p.width.value, length = (int)p.segment;
  const index_t start = GROUP_ID * (index_t)p.per_item * slab;
  const int count = MIN((index_t)p.per_item * slab, (index_t)p.count - start);
  fill_tile(tile, x + start, count);
  barrier(CLK_LOCAL_MEM_FENCE);

  const index_t first_output = GROUP_ID * (index_t)p.per_item * inner;
  const int outputs = MIN((index_t)p.per_item * inner, (index_t)p.outputs - first_output);
  NO_UNROLL for (int output = LOCAL_ID; output < outputs; output += GROUP_SIZE) {
    index_t which = output;
    const int column = peel(&which, p.width);
    local const x_t* terms = elements + which * slab + column;
    lane_t sum = ZERO;
    NO_UNROLL for (int left = length; left > DEPTH; left -= DEPTH, terms += DEPTH * inner) {
      UNROLL for (int d = 0; d < DEPTH; ++d) sum = ADD(sum, TERMS(1, terms[d * inner], &p.ending));
    }
    UNROLL for (int d = 0; d < DEPTH; ++d) {
      if (d <= (length - 1) % DEPTH) sum = ADD(sum, TERMS(1, terms[d * inner], &p.ending));
    }
    emit(sum, out, first_output + output, &p);
  }
}

// Where each sum has one term, the batch is one flat list.
KERNEL reduce_each(global const x_t* restrict x, global void* restrict out, ReduceParams p,
                   long first_group) {
  const index_t index = ITEM_ID * N, count = (index_t)p.count;
#if N > 1
  if (index + N <= count) {
    const xv terms = AS(STORED(X), N, LOAD_ALIGNED(uint, 4, x + index));
    emit_lanes(TERMS(N, terms, &p.ending), out, index, &p);
    return;
  }
#endif
  NO_UNROLL for (index_t i = index; i < MIN(index + N, count); ++i) {
    emit(TERMS(1, x[i], &p.ending), out, i, &p);
  }
}
