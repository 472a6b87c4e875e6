// What the two shapes of softmax share: where a piece lies, and how the pieces of a line merge.

#include "kernels/common/floats.cl"
#include "kernels/ops/softmax/params.h"

// A maximum starts at LOWEST, so that a piece of nothing but -infinity sums to 0 and not to NaN. A
// whole line of it then gives 0 / 0. A maximum passes over NaN, which spoils the sum instead.
#if KIND(X) == DOUBLE
#define REAL double
#define LOWEST (-DBL_MAX)
#else
#define REAL float
#define LOWEST (-FLT_MAX)
#endif

typedef STORED(X) x_t;
typedef REAL real_t;

// NAN, as one pattern of bits. Which NaN arithmetic gives can depend on the order of its operands.
#define ONE_NAN ((real_t)as_float(0x7fc00000))

// `sum` is that of exp(x - most).
typedef struct {
  real_t most, sum;
} Measure;

// Its elements lie `inner` apart. A piece past the last has none.
typedef struct {
  index_t start;
  int length;
} Piece;

INLINE Piece piece_at(index_t number, const SoftmaxParams* p) {
  Piece piece = {0, 0};
  if (number >= (index_t)p->pieces) return piece;
  const index_t column = peel(&number, p->inner), segment = peel(&number, p->segments);
  const index_t first = segment * (index_t)p->segment;
  piece.start = (number * (index_t)p->length + first) * (index_t)p->inner.value + column;
  piece.length =
      segment + 1 < (index_t)p->segments.value ? (index_t)p->segment : (index_t)p->length - first;
  return piece;
}

INLINE void merge_line(global Measure* measures, index_t line, const SoftmaxParams* p) {
  const index_t inner = (index_t)p->inner.value, span = (index_t)p->segments.value * inner;
  const index_t column = peel(&line, p->inner);
  measures += line * span + column;
  Measure whole = {LOWEST, 0};
  for (index_t i = 0; i < span; i += inner) whole.most = MAX(measures[i].most, whole.most);
  real_t lost = 0;  // Kahan's summation, since a line has any number of pieces.
  for (index_t i = 0; i < span; i += inner) {
    const real_t term = measures[i].sum * exp(measures[i].most - whole.most) - lost;
    const real_t sum = whole.sum + term;
    lost = (sum - whole.sum) - term;
    whole.sum = sum;
  }
  for (index_t i = 0; i < span; i += inner) measures[i] = whole;
}

KERNEL softmax_merge(global Measure* measures, SoftmaxParams p, long first_group) {
  const index_t share = CPU ? (index_t)p.per_item : 1;
  const index_t end = MIN((ITEM_ID + 1) * share, (index_t)p.lines);
  for (index_t line = ITEM_ID * share; line < end; ++line) merge_line(measures, line, &p);
}
