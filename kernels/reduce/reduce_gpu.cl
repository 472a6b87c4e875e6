// Reductions on a GPU. The kernels named reduce_* read x, and those named combine_* read the sums
// of an earlier pass. Each item adds its terms in order, and a team adds its items' sums as a tree.

#include "kernels/reduce/ending.cl"

// Loads in flight for each item.
#define DEPTH 8

// Calls add(value) for every `stride`th in_t from `first` up to `end`, in order.
#define FOR_STRIDED(loaded_t, load, add)                                             \
  uindex_t i = first;                                                                \
  loaded_t loaded[DEPTH];                                                            \
  for (; i + (long)(DEPTH - 1) * stride < end; i += DEPTH * stride) {                \
    UNROLL for (int d = 0; d < DEPTH; ++d) loaded[d] = load(in + i + d * stride);    \
    UNROLL for (int d = 0; d < DEPTH; ++d) add(loaded[d]);                           \
  }                                                                                  \
  if (i < (uindex_t)end) {                                                           \
    const long left = end - i;                                                       \
    UNROLL for (int d = 0; d < DEPTH - 1; ++d) {                                     \
      loaded[d] = (long)d * stride < left ? load(in + i + d * stride) : (loaded_t)0; \
    }                                                                                \
    UNROLL for (int d = 0; d < DEPTH - 1; ++d) {                                     \
      if ((long)d * stride < left) add(loaded[d]);                                   \
    }                                                                                \
  }
#define LOAD_ONE(p) (*(p))
#define LOAD_WORDS(p) LOAD_ALIGNED(uint, 4, p)
#define STRIDED index_t first, index_t end, index_t stride, const ReduceEnding *e

INLINE sum_t sum_sums(global const sum_t* in, STRIDED) {
  sum_t sum = ZERO;
#define ADD_SUM(value) sum = ADD(sum, value)
  FOR_STRIDED(sum_t, LOAD_ONE, ADD_SUM);
  return sum;
}

INLINE lane_t sum_elements(global const x_t* in, STRIDED) {
  lane_t sum = ZERO;
#define ADD_TERM(x) sum = ADD(sum, TERMS(1, x, e))
  FOR_STRIDED(x_t, LOAD_ONE, ADD_TERM);
  return sum;
}

#if N == 1
#define sum_vectors sum_elements
#elif N == 16 && !SQUARE
// Bytes add up two at a time, in the halves of a word. Those hold the 256 terms of any item.
INLINE lanes_t sum_vectors(global const x_t* in, STRIDED) {
  const uint flip = KIND(X) == SIGNED ? 128 : 0;
  uint4 even = 0, odd = 0;
  int count = 0;
#define ADD_BYTES(words)                            \
  even += (words ^ flip * 0x01010101u) & 0xff00ffu, \
      odd += (words ^ flip * 0x01010101u) >> 8 & 0xff00ffu, ++count
  FOR_STRIDED(uint4, LOAD_WORDS, ADD_BYTES);
  lanes_t sums;
  sums.s048c = as_int4(even & 0xffff);
  sums.s159d = as_int4(odd & 0xffff);
  sums.s26ae = as_int4(even >> 16);
  sums.s37bf = as_int4(odd >> 16);
  return sums - count * ((int)flip + (int)e->x_zero_point);
}
#else
INLINE lanes_t sum_vectors(global const x_t* in, STRIDED) {
  lanes_t sums = ZERO;
#define ADD_TERMS(words) sums += TERMS(N, AS(STORED(X), N, words), e)
  FOR_STRIDED(uint4, LOAD_WORDS, ADD_TERMS);
  return sums;
}
#endif

// What one item adds: every `stride`th element from `first` up to `end`.
typedef struct {
  index_t first, end, stride;
} Share;

// Columns. A slab is folded to `width`. A team takes `lanes` neighbouring columns of that, and its
// members, which lie TEAMS items apart, take turns at the rows.
#define TEAMS (GROUP_SIZE >> (int)p->team_log2)
#define MEMBER (LOCAL_ID >> (31 - clz(TEAMS)))

INLINE index_t column_output(index_t group, int lanes, const ReduceParams* p) {
  return (index_t)p->segment + (group * TEAMS + (LOCAL_ID & (TEAMS - 1))) * lanes;
}

INLINE Share column_share(index_t output, const ReduceParams* p) {
  const index_t width = (index_t)p->width.value;
  index_t slab = output;
  const index_t column = peel(&slab, p->width), start = slab * (index_t)p->slab;
  const Share share = {start + column + MEMBER * width,
                       output < (index_t)p->outputs ? start + (index_t)p->slab : 0,
                       width << (int)p->team_log2};
  return share;
}

#define DEFINE_COLUMNS(name, in_t, partial_t, lanes, sum_share, emit_sum)                     \
  KERNEL name(global const in_t* restrict in, global void* restrict out, ReduceParams params, \
              long first_group) {                                                             \
    local partial_t sums[GROUP_SIZE / 2 + 1];                                                 \
    const ReduceParams* const p = &params;                                                    \
    const index_t output = column_output(GROUP_ID, lanes, p);                                 \
    const Share s = column_share(output, p);                                                  \
    partial_t sum = sum_share(in, s.first, s.end, s.stride, &p->ending);                      \
    for (int step = GROUP_SIZE / 2; step >= TEAMS && step > 0; step /= 2) {                   \
      if (LOCAL_ID >= step && LOCAL_ID < 2 * step) sums[LOCAL_ID - step] = sum;               \
      barrier(CLK_LOCAL_MEM_FENCE);                                                           \
      if (LOCAL_ID < step) sum = ADD(sum, sums[LOCAL_ID]);                                    \
      barrier(CLK_LOCAL_MEM_FENCE);                                                           \
    }                                                                                         \
    if (LOCAL_ID < TEAMS && output < (index_t)p->outputs) emit_sum(sum, out, output, p);      \
  }

DEFINE_COLUMNS(reduce_column_vectors, x_t, lanes_t, N, sum_vectors, emit_lanes)
DEFINE_COLUMNS(reduce_columns, x_t, lane_t, 1, sum_elements, emit)
DEFINE_COLUMNS(combine_columns, sum_t, sum_t, 1, sum_sums, emit)

// Rows. A team of neighbouring items takes one segment of a row, `lanes` elements each at a time.
INLINE Share row_share(index_t item, int lanes, const ReduceParams* p) {
  const int team = 1 << p->team_log2;
  const index_t output = item >> (int)p->team_log2;
  index_t row = output;
  const index_t from = peel(&row, p->width) * (index_t)p->segment, start = row * (index_t)p->slab;
  const index_t end = start + MIN(from + (index_t)p->segment, (index_t)p->slab);
  const Share share = {start + from + (item & (team - 1)) * lanes,
                       output < (index_t)p->outputs ? end : 0, team * lanes};
  return share;
}

INLINE void emit_team(sum_t sum, local sum_t* sums, global void* out, index_t group,
                      const ReduceParams* p) {
  const int shift = (int)p->team_log2, member = LOCAL_ID & ((1 << shift) - 1);
  sums[LOCAL_ID] = sum;
  for (int step = (1 << shift) / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (member < step) sums[LOCAL_ID] = ADD(sums[LOCAL_ID], sums[LOCAL_ID + step]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const int teams = GROUP_SIZE >> shift;
  const index_t output = group * teams + LOCAL_ID;
  if (LOCAL_ID < teams && output < (index_t)p->outputs) {
    emit(sums[LOCAL_ID << shift], out, output, p);
  }
}

KERNEL reduce_row_vectors(global const x_t* restrict x, global void* restrict out, ReduceParams p,
                          long first_group) {
  local sum_t sums[GROUP_SIZE];
  const Share s = row_share(ITEM_ID, N, &p);
  emit_team(total(sum_vectors(x, s.first, s.end, s.stride, &p.ending)), sums, out, GROUP_ID, &p);
}

KERNEL reduce_rows(global const x_t* restrict x, global void* restrict out, ReduceParams p,
                   long first_group) {
  local sum_t sums[GROUP_SIZE];
  const Share s = row_share(ITEM_ID, 1, &p);
  emit_team(sum_elements(x, s.first, s.end, s.stride, &p.ending), sums, out, GROUP_ID, &p);
}

KERNEL combine_rows(global const sum_t* restrict in, global void* restrict out, ReduceParams p,
                    long first_group) {
  local sum_t sums[GROUP_SIZE];
  const Share s = row_share(ITEM_ID, 1, &p);
  emit_team(sum_sums(in, s.first, s.end, s.stride, &p.ending), sums, out, GROUP_ID, &p);
}

// Small slabs that are not whole vectors. A group copies many to local memory in aligned vectors,
// and its items then sum from there. `per_item` slabs are whole vectors.
KERNEL reduce_slabs(global const x_t* restrict x, global void* restrict out, ReduceParams p,
                    long first_group) {
  local uint4 tile[SLAB_TILE_BYTES / 16];
  local x_t* const elements = (local x_t*)tile;
  const int slab = (int)p.slab, inner = (int)p.width.value, lanes = 16 / BYTES(X);
  const index_t start = GROUP_ID * (index_t)p.per_item * slab;
  const int count = MIN((index_t)p.per_item * slab, (index_t)p.count - start);
  _Pragma("unroll 4") for (int i = LOCAL_ID; i < count / lanes; i += GROUP_SIZE) {
    tile[i] = LOAD_ALIGNED(uint, 4, x + start + i * lanes);
  }
  for (int i = count / lanes * lanes + LOCAL_ID; i < count; i += GROUP_SIZE) {
    elements[i] = x[start + i];
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const index_t first_output = GROUP_ID * (index_t)p.per_item * inner;
  const int outputs = MIN((index_t)p.per_item * inner, (index_t)p.outputs - first_output);
  for (int output = LOCAL_ID; output < outputs; output += GROUP_SIZE) {
    index_t which = output;
    const int column = peel(&which, p.width);
    local const x_t* const terms = elements + which * slab + column;
    lane_t sum = ZERO;
    _Pragma("unroll 4") for (int k = 0; k < (int)p.segment; ++k) sum =
        ADD(sum, TERMS(1, terms[k * inner], &p.ending));
    emit(sum, out, first_output + output, &p);
  }
}
