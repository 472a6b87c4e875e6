// Reductions on a GPU. The kernels named reduce_* read x, and those named combine_* read the sums
// of an earlier pass. Each item adds its terms in order, and a team adds its items' sums as a tree.

#include "kernels/reduce/ending.cl"

// Loads in flight for each item.
#define DEPTH 8

#define DEFINE_STRIDED_SUM(name, in_t, loaded_t, out_t, load, term)                    \
  INLINE out_t name(global const in_t* in, index_t first, index_t end, index_t stride, \
                    const ReduceEnding* e) {                                           \
    out_t sum = ZERO;                                                                  \
    uindex_t i = first;                                                                \
    while (i < (uindex_t)end) {                                                        \
      loaded_t loaded[DEPTH];                                                          \
      bool valid[DEPTH];                                                               \
      UNROLL for (int d = 0; d < DEPTH; ++d) {                                         \
        valid[d] = i < (uindex_t)end;                                                  \
        loaded[d] = valid[d] ? load(in + i) : (loaded_t)0;                             \
        i += valid[d] ? stride : 0;                                                    \
      }                                                                                \
      UNROLL for (int d = 0; d < DEPTH; ++d) {                                         \
        if (valid[d]) sum = ADD(sum, term(loaded[d], e));                              \
      }                                                                                \
    }                                                                                  \
    return sum;                                                                        \
  }

#define LOAD_ONE(p) (*(p))
#define ONE_TERM(x, e) TERMS(1, x, e)
#define AS_IS(sum, e) (sum)
DEFINE_STRIDED_SUM(sum_elements, x_t, x_t, lane_t, LOAD_ONE, ONE_TERM)
DEFINE_STRIDED_SUM(sum_sums, sum_t, sum_t, sum_t, LOAD_ONE, AS_IS)
#if N == 1
#define sum_vectors sum_elements
#else
#define LOAD_WORDS(p) LOAD_ALIGNED(uint, 4, p)
#define WORD_TERMS(words, e) TERMS(N, AS(STORED(X), N, words), e)
DEFINE_STRIDED_SUM(sum_vectors, x_t, uint4, lanes_t, LOAD_WORDS, WORD_TERMS)
#endif

// What one item adds: every `stride`th element from `first` up to `end`.
typedef struct {
  index_t first, end, stride;
} Share;

// Columns. A slab is folded to `width`, and an item takes `lanes` neighbouring columns of that.
INLINE Share column_share(index_t output, const ReduceParams* p) {
  const index_t column = peel(&output, p->width), start = output * (index_t)p->slab;
  const Share share = {start + column, start + (index_t)p->slab, (index_t)p->width.value};
  return share;
}

KERNEL reduce_column_vectors(global const x_t* restrict x, global void* restrict out,
                             ReduceParams p, long first_group) {
  const index_t output = ITEM_ID * N;
  if (output >= (index_t)p.outputs) return;
  const Share s = column_share(output, &p);
  emit_lanes(sum_vectors(x, s.first, s.end, s.stride, &p.ending), out, output, &p);
}

KERNEL reduce_columns(global const x_t* restrict x, global void* restrict out, ReduceParams p,
                      long first_group) {
  if (ITEM_ID >= (index_t)p.outputs) return;
  const Share s = column_share(ITEM_ID, &p);
  emit(sum_elements(x, s.first, s.end, s.stride, &p.ending), out, ITEM_ID, &p);
}

KERNEL combine_columns(global const sum_t* restrict in, global void* restrict out, ReduceParams p,
                       long first_group) {
  if (ITEM_ID >= (index_t)p.outputs) return;
  const Share s = column_share(ITEM_ID, &p);
  emit(sum_sums(in, s.first, s.end, s.stride, &p.ending), out, ITEM_ID, &p);
}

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
    for (int k = 0; k < (int)p.segment; ++k) sum = ADD(sum, TERMS(1, terms[k * inner], &p.ending));
    emit(sum, out, first_output + output, &p);
  }
}
