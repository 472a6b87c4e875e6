// A Map on a GPU. Each item makes one aligned vector of y, wherever the rows of y end.

#define WIDTH 1
#include "kernels/ops/arithmetic/map.cl"

typedef union {
  xv whole;
  x_t lane[N];
} Lanes;

// The operand's elements for the `count` indices of y from `index` on.
INLINE xv fetch(global const x_t* from, const MapOperand* o, global const MapAxis* table,
                index_t index, int count) {
  if (o->dense && count == N) return LOAD_ALIGNED(STORED(X), N, from + index);
  const index_t length = (index_t)o->run.length.value, stride = (index_t)o->run.stride;
  Place at = place_of(index, o, table);
  if (at.in_run + N <= length) {
    if (stride == 0) return (xv)from[at.start];
    const index_t offset = at.start + at.in_run;
    if (offset % N == 0) return LOAD_ALIGNED(STORED(X), N, from + offset);
  }
  Lanes lanes;
  UNROLL for (int i = 0; i < N; ++i, ++at.in_run) {
    if (at.in_run == length) at = place_of(index + i, o, table);
    lanes.lane[i] = i < count ? from[at.start + at.in_run * stride] : 0;
  }
  return lanes.whole;
}

KERNEL map(MAP_BUFFERS, MapParams p, long first_group) {
  const index_t index = ITEM_ID * N;
  if (index >= (index_t)p.count) return;
  const int count = MIN((index_t)p.count - index, N);
  Lanes first, second, out;
  first.whole = fetch(a, &p.a, a_table, index, count);
  second.whole = fetch(b, &p.b, b_table, index, count);
  UNROLL for (int i = 0; i < N; ++i) out.lane[i] = evaluate(first.lane[i], second.lane[i], &p);
  if (count == N) {
    STORE_ALIGNED(STORED(X), N, out.whole, y + index);
    return;
  }
  UNROLL for (int i = 0; i < N; ++i) {
    if (i < count) y[index + i] = out.lane[i];
  }
}
