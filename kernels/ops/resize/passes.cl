// resize in two passes through global memory, where one pixel reads more than a tile can hold.

#include "kernels/ops/resize/numbers.cl"

// The inputs of one output.
typedef struct {
  index_t first;   // The offset of the first.
  index_t across;  // Outputs from this one on that use the same weights, on the next inputs.
  index_t taps;
  global const real* weights;
} Footprint;

INLINE Footprint footprint(global const long2* spans, global const real* weights, index_t index,
                           const ResizeParams* p) {
  const index_t inner = (index_t)p->inner.value, within = peel(&index, p->inner);
  const index_t position = peel(&index, p->y_length);
  const long2 span = spans[position];
  const Footprint f = {(index * (index_t)p->x_length + (index_t)span.x) * inner + within,
                       inner - within, (index_t)span.y, weights + position * p->taps};
  return f;
}

#define RUN (CPU ? (index_t)p.run : 1)

KERNEL resize_height(global const x_t* restrict x, global const long2* restrict spans,
                     global const real* restrict weights, global real* restrict mid,
                     ResizeTileParams both, long first_group) {
  const ResizeParams p = both.down;
  const index_t inner = (index_t)p.inner.value, end = MIN((ITEM_ID + 1) * RUN, (index_t)p.count);
  for (index_t index = ITEM_ID * RUN; index < end;) {
    const Footprint f = footprint(spans, weights, index, &p);
    const index_t count = MIN(f.across, end - index);
    index_t i = 0;
    for (; CPU && i + 8 <= count; i += 8) {
      VEC(NUMBER, 8) sum = ZERO;
      for (index_t t = 0; t < f.taps; ++t) {
        sum = ADD_PRODUCT(X, VALUE(8, vload8(0, x + f.first + t * inner + i)),
                          (VEC(NUMBER, 8))f.weights[t], sum);
      }
      vstore8(sum, 0, mid + index + i);
    }
    for (; i < count; ++i) {
      real sum = ZERO;
      for (index_t t = 0; t < f.taps; ++t)
        sum = ADD_PRODUCT(X, VALUE(1, x[f.first + t * inner + i]), f.weights[t], sum);
      mid[index + i] = sum;
    }
    index += count;
  }
}

KERNEL resize_width(global const real* restrict mid, global const long2* restrict spans,
                    global const real* restrict weights, global x_t* restrict y,
                    ResizeTileParams both, long first_group) {
  const ResizeParams p = both.across;
  const index_t inner = (index_t)p.inner.value, end = MIN((ITEM_ID + 1) * RUN, (index_t)p.count);
  for (index_t index = ITEM_ID * RUN; index < end;) {
    const Footprint f = footprint(spans, weights, index, &p);
    const index_t count = MIN(f.across, end - index);
    for (index_t i = 0; i < count; ++i) {
      real sum = ZERO;
      for (index_t t = 0; t < f.taps; ++t)
        sum = ADD_PRODUCT(X, mid[f.first + t * inner + i], f.weights[t], sum);
      y[index + i] = FINISH(1, sum);
    }
    index += count;
  }
}
