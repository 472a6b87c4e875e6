// The tiles of the GPU's kernels that take either layout, and how those read and write a stage.

#include "kernels/ops/depthwise/window.cl"

// An item on several LANES of filters takes ROWS x COLUMNS pixels. One on a single filter
// takes SINGLE_ROWS x SINGLE_COLUMNS, or FLAT_ROWS x FLAT_COLUMNS from a stage.
#ifdef LANES
#define MAX_ROWS MAX(MAX(ROWS, SINGLE_ROWS), FLAT_ROWS)
#define MAX_COLUMNS MAX(MAX(COLUMNS, SINGLE_COLUMNS), FLAT_COLUMNS)
#define MAX_FILTERS LANES
#else
#define MAX_ROWS FLAT_ROWS
#define MAX_COLUMNS FLAT_COLUMNS
#define MAX_FILTERS 1
#endif

// Constants. The `lanes` of filters read as many channels, or with `broadcast` all one. A tile
// that is `staged` finds all its pixels through a Stage, and takes only the filter from its Place.
typedef struct {
  int height, width, lanes;
  bool broadcast, staged;
} Tile;

// After the FLAT_BYTES of a stage come a zero, and a spare element for each item.
#define OUTSIDE (2 * FLAT_BYTES)

// Where an item finds its pixels in the stage, in bytes: a row's offset plus a column's. Those
// OUTSIDE the picture stop at the zero or the spare element, in fewer instructions than a test.
typedef struct {
  local uchar* bytes;
  uint x_rows[SPAN_OF(rows, MAX_ROWS)], x_columns[SPAN_OF(columns, MAX_COLUMNS)];
  uint y_rows[MAX_ROWS], y_columns[MAX_COLUMNS];
} Stage;

INLINE x_t read_staged(const Stage* s, int row, int column) {
  return *(local x_t*)(s->bytes + min(s->x_rows[row] + s->x_columns[column], (uint)FLAT_BYTES));
}

INLINE void write_staged(const Stage* s, int row, int column, x_t value) {
  const uint spare = FLAT_BYTES + (1 + LOCAL_ID) * BYTES(X);
  *(local x_t*)(s->bytes + min(s->y_rows[row] + s->y_columns[column], spare)) = value;
}
