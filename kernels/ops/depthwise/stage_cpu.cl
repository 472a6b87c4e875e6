// On a CPU: copies the part of x that a tile reads to private memory, as numbers and with the
// border.
//
// A staged row has `period` numbers for each pixel, one for each filter of the tile. Its pixels are
// dealt into phases by the stride. So every tap of a run of outputs reads a run of numbers, and the
// arithmetic knows nothing of types, layouts, strides, multipliers or edges.

#include "kernels/common/ahead_cpu.cl"
#include "kernels/common/pieces_cpu.cl"
#include "kernels/ops/depthwise/window.cl"

// Where the vectors of a staged row come from. It serves all the tiles of one column.
typedef struct {
  int ends[STAGE_VECTORS];      // Of each vector's pieces.
  bool strided[STAGE_VECTORS];  // Whether its lanes are just the stride apart.
  Piece pieces[STAGE_VECTORS * LANES];
  index_t reach;  // No piece reads so far.
} Sources;

#define PERIOD (NHWC ? (int)p->period.value : 1)
#define PHASE ((int)p->phase)
#define STAGED ((int)p->staged)
#define PITCH (FIXED ? FIXED_PITCH : STAGED)

// For the outputs from `left` on.
INLINE void find_sources(Sources* sources, index_t left, const DepthwiseParams* p) {
  const index_t origin = ORIGIN_OF(columns, left);
  const index_t span = SPAN_OF(columns, MIN(p->columns.tile, p->columns.y_length - left));
  int pieces = 0;
  sources->reach = 0;
  for (int v = 0; v * LANES < STAGED; ++v) {
    long places[LANES];
    sources->strided[v] = true;
    NO_UNROLL for (int i = 0; i < LANES; ++i) {
      index_t pixel = v * LANES % PHASE + i;
      const index_t channel = NHWC ? quotient(peel(&pixel, p->period), p->multiplier) : 0;
      const index_t along = pixel * STRIDE_OF(columns) + v * LANES / PHASE;
      index_t column = origin + along;
      const bool exists = along < span && LOCATE(columns, &column);
      places[i] = exists ? column * (NHWC ? p->channels : 1) + channel : NOWHERE;
      sources->strided[v] &= exists && places[i] == places[0] + i * STRIDE_OF(columns);
      sources->reach = MAX(sources->reach, places[i] + LANES);
    }
    sources->ends[v] = pieces += cut_into_pieces(places, sources->pieces + pieces);
  }
}

// The staged rows from `first` up to `end` lie at these offsets in x. The others are zeros.
typedef struct {
  int count, first, end;
  index_t offsets[STAGE_ROWS];
  index_t farthest;
} Rows;

INLINE void find_rows(Rows* rows, index_t top, int count, const DepthwiseParams* p) {
  const index_t origin = ORIGIN_OF(rows, top);
  const index_t x_pitch = p->columns.x_length * (NHWC ? p->channels : 1);
  rows->count = count;
  rows->first = ZERO_BORDER ? MIN(MAX(-origin, 0), count) : 0;
  rows->end = ZERO_BORDER ? MIN(MAX(p->rows.x_length - origin, rows->first), count) : count;
  rows->farthest = 0;
  NO_UNROLL for (int r = rows->first; r < rows->end; ++r) {
    index_t row = origin + r;
    LOCATE(rows, &row);
    rows->offsets[r] = row * x_pitch;
    rows->farthest = MAX(rows->farthest, row * x_pitch);
  }
}

#define STRIDED (FIXED && (STRIDE == 2 || STRIDE == 3) && !NHWC)
#if STRIDED
// Every STRIDE-th element from `from` on. The loads are so far apart that each has those elements
// in lanes of its own, so that one conversion and one permutation serve them all.
INLINE numberv every_nth(global const x_t* from, const ConvolutionParams* c) {
  const int apart = LANES - (STRIDE == 2);
  const VEC(int, LANES) lanes = lane_numbers(), places = lanes * STRIDE;
  VEC(STORED(X), LANES) all = LOAD(LANES, from);
  UNROLL for (int k = 1; k < STRIDE; ++k) {
    all = CONVERT(UNSIGNED_OF(X), LANES, (lanes + k * apart) % STRIDE == 0)
              ? LOAD(LANES, from + k * apart)
              : all;
  }
  return chosen_lanes(X_VALUE(LANES, all, c),
                      CONVERT(char, LANES, places - places / LANES * apart));
}
#endif

#define FOR_EACH_ROW(to, expression)                                                      \
  {                                                                                       \
    numberv* to = (numberv*)(stage + top * pitch) + v;                                    \
    _Pragma("unroll 4") for (index_t r = top; r < bottom; ++r, to += pitch / LANES)* to = \
        expression;                                                                       \
  }

// `corner` is the plane's first pixel in x.
static __attribute__((noinline)) void fill_stage(sum_t* restrict stage, global const x_t* x,
                                                 index_t corner, const Sources* restrict sources,
                                                 const Rows* restrict rows, Ahead* restrict ahead,
                                                 const DepthwiseParams* p) {
  const index_t pitch = PITCH, top = rows->first, bottom = rows->end;
  const ConvolutionParams c = p->c;
  const bool whole = corner + rows->farthest + sources->reach <= p->x_count;
  for (int v = 0, k = 0; v * LANES < STAGED; ++v) {
    NO_UNROLL for (int r = 0; r < rows->first; ++r)((numberv*)(stage + r * pitch))[v] = 0;
    NO_UNROLL for (int r = rows->end; r < rows->count; ++r)((numberv*)(stage + r * pitch))[v] = 0;
    UNROLL for (int i = 0; i < 2; ++i) ask_for_share(ahead + i);
    const Piece* const piece = sources->pieces + k;
    const int count = sources->ends[v] - k;
    k += count;
#define AT(i) (corner + piece[i].start + rows->offsets[r])
#define LOADED(i) X_VALUE(LANES, LOAD(LANES, x + AT(i)), &c)
#define WITH(i, others) with_piece(others, LOADED(i), piece[i].choices)
    if (whole && count == 1 && is_in_order(piece->choices)) {
      FOR_EACH_ROW(to, LOADED(0))
#if STRIDED
    } else if (whole && sources->strided[v]) {
      FOR_EACH_ROW(to, every_nth(x + AT(0), &c))
#endif
    } else if (whole && count == 1) {
      FOR_EACH_ROW(to, WITH(0, 0))
    } else if (whole && count == 2) {
      FOR_EACH_ROW(to, WITH(1, WITH(0, 0)))
    } else if (whole && count == 3) {
      FOR_EACH_ROW(to, WITH(2, WITH(1, WITH(0, 0))))
    } else {
      FOR_EACH_ROW(to, 0)
      NO_UNROLL for (int i = 0; i < count; ++i) {
        FOR_EACH_ROW(to, with_piece(*to, X_VALUE(LANES, load_within(x, AT(i), p->x_count), &c),
                                    piece[i].choices))
      }
    }
  }
}
