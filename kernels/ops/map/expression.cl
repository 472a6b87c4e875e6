// Computes an expression over strided operands. The expression is an argument, so one program
// serves all that compute in one type. An item takes each step on a whole block of elements, which
// makes the choosing cheap.

#include "kernels/ops/map/functions.cl"

// Where an operand has the element with this row-major index. `along` is its index on the innermost
// axis.
INLINE index_t place_of(const ExpressionParams* p, ExpressionTensor x, index_t index,
                        index_t* along) {
  index_t place = x.offset;
  *along = index;
  for (uint axis = x.first_axis; axis < x.last_axis; ++axis) {
    const index_t at = peel(&index, p->axes[axis].length);
    if (axis == x.first_axis) *along = at;
    place += at * (index_t)p->axes[axis].stride;
  }
  return place + index * (index_t)p->axes[x.last_axis].stride;
}

#if CPU
// The length of a short row that the operand repeats throughout a block, as a bias does, or 0.
INLINE int period_of(const ExpressionParams* p, ExpressionTensor x, index_t first, int count) {
  const ExpressionAxis* const axes = p->axes + x.first_axis;
  if (x.first_axis == x.last_axis || axes[1].stride != 0) return 0;
  if (2 * (axes[0].length.value + LANES) > count) return 0;
  const index_t top = quotient(first, axes[0].length);
  const index_t last = quotient(first + count - 1, axes[0].length);
  const bool repeats = x.first_axis + 1 == x.last_axis ||
                       quotient(top, axes[1].length) == quotient(last, axes[1].length);
  return repeats ? axes[0].length.value : 0;
}

// The block is `count` elements in a row. It is read in runs along the operand's innermost axis.
// Of a repeating operand only the start is read, and the rest copied from that in whole vectors.
#define DEFINE_MOVES(type)                                                                        \
  INLINE void read_##type(const ExpressionParams* p, ExpressionTensor x, global const type* from, \
                          index_t first, int count, RawBlock* raw) {                              \
    const ExpressionAxis inner = p->axes[x.first_axis];                                           \
    raw->of_##type[(count - 1) / LANES] = 0;                                                      \
    const int period = period_of(p, x, first, count);                                             \
    const int fresh = period > 0 ? (period + 2 * LANES - 2) / LANES * LANES : count;              \
    for (int i = 0; i < fresh;) {                                                                 \
      index_t along;                                                                              \
      global const type* next = from + place_of(p, x, first + i, &along);                         \
      const int end = MIN(fresh, i + inner.length.value - along);                                 \
      if (inner.stride == 1) {                                                                    \
        for (; i + LANES <= end; i += LANES, next += LANES)                                       \
          STORE(LANES, LOAD(LANES, next), raw->each_##type + i);                                  \
      } else if (inner.stride == 0) {                                                             \
        for (; i + LANES <= end; i += LANES)                                                      \
          STORE(LANES, (VEC(type, LANES))(*next), raw->each_##type + i);                          \
      }                                                                                           \
      NO_UNROLL for (; i < end; ++i, next += inner.stride) raw->each_##type[i] = *next;           \
    }                                                                                             \
    if (period == 0) return;                                                                      \
    const int step = LANES % period;                                                              \
    for (int i = fresh, at = fresh % period; i < count; i += LANES) {                             \
      raw->of_##type[i / LANES] = LOAD(LANES, raw->each_##type + at);                             \
      at += at + step < period ? step : step - period;                                            \
    }                                                                                             \
  }                                                                                               \
  INLINE void write_##type(const RawBlock* raw, index_t first, int count, global type* to) {      \
    int i = 0;                                                                                    \
    for (; i + LANES <= count; i += LANES)                                                        \
      STORE(LANES, raw->of_##type[i / LANES], to + first + i);                                    \
    NO_UNROLL for (; i < count; ++i) to[first + i] = raw->each_##type[i];                         \
  }
#else
// The block's elements are a group's width apart, so that neighbours touch neighbouring memory.
#define DEFINE_MOVES(type)                                                                        \
  INLINE void read_##type(const ExpressionParams* p, ExpressionTensor x, global const type* from, \
                          index_t first, int count, RawBlock* raw) {                              \
    UNROLL for (int i = 0; i < BLOCK; ++i) {                                                      \
      index_t along;                                                                              \
      raw->each_##type[i] = i < count ? from[place_of(p, x, first + i * GROUP_SIZE, &along)] : 0; \
    }                                                                                             \
  }                                                                                               \
  INLINE void write_##type(const RawBlock* raw, index_t first, int count, global type* to) {      \
    UNROLL for (int i = 0; i < BLOCK; ++i) {                                                      \
      if (i < count) to[first + i * GROUP_SIZE] = raw->each_##type[i];                            \
    }                                                                                             \
  }
#endif

DEFINE_MOVES(uchar)
DEFINE_MOVES(ushort)
DEFINE_MOVES(uint)
DEFINE_MOVES(ulong)

KERNEL expression(global const uchar* x0, global const uchar* x1, global const uchar* x2,
                  global const uchar* x3, global uchar* y, ExpressionParams p, long first_group) {
  const index_t first = GROUP_ID * (GROUP_SIZE * BLOCK) + LOCAL_ID;
  if (first >= p.elements) return;
  const int count = MIN(BLOCK, ((index_t)p.elements - first + GROUP_SIZE - 1) / GROUP_SIZE);
  const int vectors = CPU ? (count + LANES - 1) / LANES : 1;

  Block results[MAP_STEPS];
  RawBlock raw;
  // One more step than the expression has encodes its result.
  for (int s = 0;; ++s) {
    const bool last = s == p.step_count;
    const uint step = last ? MAP_NARROW | (s - 1) << 8 | p.y.type << 16 : p.steps[s];
    const uint code = step & 255, a = step >> 8 & 255, b = step >> 16 & 255;
    if (code < MAP_READ) {
      apply_function(code, &results[a], &results[b], &results[step >> 24], vectors, &results[s]);
    } else if (code == MAP_NUMBER) {
      const number value = AS(STORED(T), 1, (UNSIGNED_OF(T))p.numbers[s]);
      FOR_VECTORS(v) results[s].lanes[v] = value;
    } else {
      uint type = b;
      if (code == MAP_READ) {
        const ExpressionTensor x = p.operands[a];
        global const uchar* from = a == 0 ? x0 : a == 1 ? x1 : a == 2 ? x2 : x3;
        if (x.size == 4) read_uint(&p, x, (global const uint*)from, first, count, &raw);
        if (x.size == 2) read_ushort(&p, x, (global const ushort*)from, first, count, &raw);
        if (x.size == 1) read_uchar(&p, x, from, first, count, &raw);
        if (x.size == 8) read_ulong(&p, x, (global const ulong*)from, first, count, &raw);
        type = x.type;
      } else {
        encode_block(&results[a], type, vectors, &raw);
        if (last) break;
      }
      decode_block(&raw, type, vectors, &results[s]);
    }
  }
  if (p.y.size == 4) write_uint(&raw, first, count, (global uint*)y);
  if (p.y.size == 2) write_ushort(&raw, first, count, (global ushort*)y);
  if (p.y.size == 1) write_uchar(&raw, first, count, y);
  if (p.y.size == 8) write_ulong(&raw, first, count, (global ulong*)y);
}

#if !CPU && KIND(T) == SINGLE
#include "kernels/ops/map/chain_gpu.cl"
#endif
