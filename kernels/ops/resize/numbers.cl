// What the kernels of resize share. All resize the height into unrounded numbers and then the
// width, and add the taps in order, so they give the same bytes.

#include "kernels/common/floats.cl"
#include "kernels/ops/resize/params.h"

#if KIND(X) == DOUBLE
#define NUMBER double
#else
#define NUMBER float
#endif
typedef NUMBER real;
typedef STORED(X) x_t;

#if IS_FLOAT(X)
#define VALUE(n, bits) DECODE(X, n, bits)
#define FINISH(n, v) ENCODE(X, n, v)
#else
#define VALUE(n, bits) SMALL_TO_FLOAT(n, CONVERT(int, n, bits))
#define FINISH(n, v) CONVERT(STORED(X), n, ROUND_SMALL(n, MIN(v, (VEC(float, n))MOST(X))))
#endif

#define ZERO ((real)-0.0f)  // The one float that changes nothing it is added to.

#define TILE_BUFFERS                                                                       \
  global const x_t *restrict x, global const long2 *restrict down_spans,                   \
      global const real *restrict down_weights, global const long2 *restrict across_spans, \
      global const real *restrict across_weights, global x_t *restrict y

// Counts are of elements in one row.
typedef struct {
  index_t top, rows, left;
  index_t x_start, inputs, outputs;
} Tile;

INLINE Tile tile_of(index_t number, global const long2* across_spans, const ResizeTileParams* p) {
  const index_t pixel = (index_t)p->across.inner.value;
  Tile tile;
  tile.left = peel(&number, p->strips) * (index_t)p->pixels;
  tile.top = number * (index_t)p->tile_rows;
  tile.rows = MIN((index_t)p->tile_rows, (index_t)p->rows - tile.top);
  tile.outputs = MIN((index_t)p->pixels, (index_t)p->across.y_length.value - tile.left) * pixel;
  tile.x_start = (index_t)across_spans[tile.left].x * pixel;
  tile.inputs = MIN((index_t)p->inputs.value, (index_t)p->down.inner.value - tile.x_start);
  return tile;
}

// Where x has the first tap of a row of y. Also gives the row's place in its plane.
INLINE index_t first_tap_of(index_t row, global const long2* down_spans, index_t* place,
                            const ResizeParams* down) {
  *place = peel(&row, down->y_length);
  const index_t line = row * (index_t)down->x_length + (index_t)down_spans[*place].x;
  return line * (index_t)down->inner.value;
}
