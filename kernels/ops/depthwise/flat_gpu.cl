// depthwise_conv on a GPU for any channels or width, through a stage. A band is a row of tiles, and
// in nchw each plane is a picture of one channel. A group takes a few bands, whole or a chunk of
// each. An item takes one filter of one column of tiles. Needs a compute_tile.

#include "kernels/ops/depthwise/stage_gpu.cl"
#include "kernels/ops/depthwise/tile_gpu.cl"

typedef struct {
  index_t picture, top;
} Band;

INLINE Band band_of(index_t band, const DepthwiseParams* p) {
  const index_t top = peel(&band, p->rows.tiles) * FLAT_ROWS;
  return (Band){band, top};
}

// Where the inputs of the outputs from `first` on begin, and where those up to `end` end. They take
// in all that a border may mirror.
INLINE index_t first_input(index_t first, const WindowAxis* axis) {
  const index_t length = (index_t)axis->x_length, before = (index_t)axis->before;
  const index_t after = SPAN_OF(rows, (index_t)axis->y_length) - before - length;
  const index_t latest = ZERO_BORDER ? length : length - 1 - MAX(after, 0);
  return MAX(MIN(first * STRIDE - before, latest), 0);
}

INLINE index_t end_of_inputs(index_t end, const WindowAxis* axis) {
  const index_t before = (index_t)axis->before, earliest = ZERO_BORDER ? 0 : before + 1;
  return MIN(MAX(SPAN_OF(rows, end) - before, earliest), (index_t)axis->x_length);
}

// The patches of the bands from `first` to `last`, and the outputs from `left` up to `right`.
INLINE Patch x_patch_of(Band first, Band last, index_t left, index_t right,
                        const DepthwiseParams* p) {
  const index_t height = (index_t)p->rows.x_length;
  return patch_of(first.picture * height + first_input(first.top, &p->rows),
                  last.picture * height + end_of_inputs(last.top + FLAT_ROWS, &p->rows),
                  first_input(left, &p->columns), end_of_inputs(right, &p->columns),
                  (index_t)p->columns.x_length, NHWC ? (index_t)p->channels : 1, &p->flat.x, p);
}

INLINE Patch y_patch_of(Band first, Band last, index_t left, index_t right,
                        const DepthwiseParams* p) {
  const index_t height = (index_t)p->rows.y_length;
  return patch_of(first.picture * height + first.top,
                  last.picture * height + MIN(last.top + FLAT_ROWS, height), left, right,
                  (index_t)p->columns.y_length, NHWC ? (index_t)p->c.filters : 1, &p->flat.y, p);
}

// The offsets of `count` places along an axis from `first` on, which is element `at` of the stage.
// Those that the item `reads` may be mirrored.
INLINE void find_places(uint* offsets, const int count, index_t first, index_t length, uint at,
                        uint step, bool reads, const DepthwiseParams* p) {
  UNROLL for (int i = 0; i < MAX(SPAN_OF(rows, FLAT_ROWS), SPAN_OF(columns, FLAT_COLUMNS)); ++i) {
    if (i >= count) continue;
    index_t place = first + i;
    const uint valid = reads ? locate(&place, length, (int)p->pad_mode) : inside(place, length);
    offsets[i] = select((uint)OUTSIDE, (at + (uint)(place - first) * step) * BYTES(X), valid);
  }
}

INLINE void find_columns(Stage* s, Patch from, Patch to, index_t left, int filter,
                         const DepthwiseParams* p) {
  const uint channels = NHWC ? p->channels : 1, filters = NHWC ? p->c.filters : 1;
  const index_t origin = ORIGIN_OF(columns, left);
  find_places(s->x_columns, SPAN_OF(columns, FLAT_COLUMNS), origin, p->columns.x_length,
              (origin - from.left) * channels + quotient(filter, p->multiplier), channels, true, p);
  find_places(s->y_columns, FLAT_COLUMNS, left, p->columns.y_length,
              (left - to.left) * filters + filter, filters, false, p);
}

INLINE void find_rows(Stage* s, Patch from, Patch to, Band band, const DepthwiseParams* p) {
  const uint x_pitch = p->flat.x.pitch, y_pitch = p->flat.y.pitch;
  const index_t origin = ORIGIN_OF(rows, band.top);
  const uint x_row = band.picture * (index_t)p->rows.x_length + origin - from.top;
  const uint y_row = band.picture * (index_t)p->rows.y_length + band.top - to.top;
  find_places(s->x_rows, SPAN_OF(rows, FLAT_ROWS), origin, p->rows.x_length,
              from.origin + x_row * x_pitch, x_pitch, true, p);
  find_places(s->y_rows, FLAT_ROWS, band.top, p->rows.y_length, to.origin + y_row * y_pitch,
              y_pitch, false, p);
}

KERNEL depthwise_flat(BUFFERS, DepthwiseParams params, long first_group) {
  const DepthwiseParams* const p = &params;
  local uint4 vectors[FLAT_VECTORS];
  look_ahead(x, GROUP_ID, p->ahead);
  index_t group = GROUP_ID;
  const index_t across = (index_t)p->flat.tiles.value * FLAT_COLUMNS;
  const index_t left = peel(&group, p->flat.chunks) * across;
  const index_t right = MIN(left + across, (index_t)p->columns.y_length);
  const index_t first_band = group * (index_t)p->bands_per_group;
  const int bands = MIN((index_t)p->bands_per_group, (index_t)p->flat.bands - first_band);
  const Band first = band_of(first_band, p), last = band_of(first_band + bands - 1, p);
  const Patch from = x_patch_of(first, last, left, right, p);
  const Patch to = y_patch_of(first, last, left, right, p);
  fill_stage((local x_t*)vectors, x, from, p);

  index_t item = LOCAL_ID;
  const int filter = NHWC ? peel(&item, p->blocks) : 0;
  const index_t column = left + peel(&item, p->flat.tiles) * FLAT_COLUMNS;
  const int at_once = p->flat.bands_at_once;
  const int end = item < at_once && column < right ? bands : 0;
  Stage stage;
  stage.bytes = (local uchar*)vectors;
  find_columns(&stage, from, to, column, filter, p);
  await_copies(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  NO_UNROLL for (int i = item; i < end; i += at_once) {
    Band band = band_of(first_band + i, p);
    find_rows(&stage, from, to, band, p);
    const Place place = {.block = NHWC ? filter : peel(&band.picture, p->blocks)};
    compute_tile(PASS_BUFFERS, place, (Tile){FLAT_ROWS, FLAT_COLUMNS, 1, .staged = true}, &stage,
                 p);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  empty_stage((local x_t*)vectors, y, to, p);
}
