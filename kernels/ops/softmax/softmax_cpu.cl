// softmax on a CPU. A tile of vectors holds one piece of a row, or else one piece in each lane, so
// x is read once and each exponential is taken once.

#include "kernels/ops/softmax/pieces.cl"

#define N SOFTMAX_LANES
// A lane adds its terms in blocks of this many, which bounds the rounding error.
#define CHAIN 16

typedef VEC(REAL, N) realv;
typedef VEC(STORED(X), N) xv;

#if KIND(X) == DOUBLE
#define exp_of_difference exp
#else
// For d <= 0 or NaN, several times as fast as PoCL's. It gives 0 in place of a subnormal number.
INLINE realv exp_of_difference(realv d) {
  const realv shifted = ADD_PRODUCT(X, d, (realv)M_LOG2E_F, (realv)ROUNDER), n = shifted - ROUNDER;
  // d = n * ln 2 + r. The first part of ln 2 is so short that its product is exact.
  realv r = ADD_PRODUCT(X, n, (realv)-0.693359375f, d);
  r = ADD_PRODUCT(X, n, (realv)2.12194440e-4f, r);
  realv series = ADD_PRODUCT(X, r, (realv)(1.0f / 720), (realv)(1.0f / 120));
  series = ADD_PRODUCT(X, r, series, (realv)(1.0f / 24));
  series = ADD_PRODUCT(X, r, series, (realv)(1.0f / 6));
  series = ADD_PRODUCT(X, r, series, (realv)0.5f);
  series = ADD_PRODUCT(X, r, series, (realv)1);
  series = ADD_PRODUCT(X, r, series, (realv)1);
  const realv power = AS(float, N, (AS(uint, N, shifted) + 127) << 23);
  return d < -87 ? 0 : series * power;
}
#endif

INLINE realv largest_lane(realv v) {
  v = MAX(v, v.s89abcdef01234567);
  v = MAX(v, v.s45670123cdef89ab);
  v = MAX(v, v.s23016745ab89efcd);
  return MAX(v, v.s1032547698badcfe);
}

INLINE realv sum_of_lanes(realv v) {
  v += v.s89abcdef01234567;
  v += v.s45670123cdef89ab;
  v += v.s23016745ab89efcd;
  return v + v.s1032547698badcfe;
}

KERNEL softmax(global const x_t* restrict x, global x_t* restrict y,
               global Measure* restrict measures, SoftmaxParams p, long first_group) {
  realv tile[SOFTMAX_VECTORS];
  x_t gathered[SOFTMAX_VECTORS * N];
  const realv lane_numbers = (realv)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  const index_t inner = p.inner.value, end = MIN((GROUP_ID + 1) * p.per_item, p.pieces);
  for (index_t number = GROUP_ID * p.per_item; number < end; number += p.along ? 1 : N) {
    const int count = p.along ? 1 : MIN(end - number, N);
    Piece pieces[N];
    const Piece first = pieces[0] = piece_at(number, &p);
    // Whether the lanes of each vector are neighbours in x. Then vector k lies at MIN(k * step,
    // last), so the last one along a row overlaps the one before it.
    const bool direct = p.along || number - quotient(number, p.inner) * inner + N <= inner;
    const index_t step = p.along ? N : inner;
    const index_t last = p.along ? first.length - N : (first.length - 1) * inner;
    int vectors = p.along ? (first.length + N - 1) / N : first.length;
    if (!direct) {
      NO_UNROLL for (int i = 1; i < count; ++i) {
        pieces[i] = inner == 1 ? (Piece){first.start + i * p.length, first.length}  // Short rows.
                               : piece_at(number + i, &p);
        vectors = MAX(vectors, pieces[i].length);
      }
      const xv nothing = ENCODE(X, N, (realv)(-INFINITY));
      for (int k = 0; k < vectors; ++k) STORE(N, nothing, gathered + k * N);
      NO_UNROLL for (int i = 0; i < count; ++i) {
        const Piece piece = pieces[i];
        for (int k = 0; k < piece.length; ++k) gathered[k * N + i] = x[piece.start + k * inner];
      }
    }

    realv most = LOWEST;
    for (int k = 0; k < vectors; ++k) {
      const xv bits =
          direct ? LOAD(N, x + first.start + MIN(k * step, last)) : LOAD(N, gathered + k * N);
      if (direct && !p.along) {  // There are more rows than the hardware can follow.
        fetch_ahead(x + first.start + k * step + 2 * N, sizeof(xv));
        if (p.stage != SOFTMAX_MEASURE) fetch_ahead(y + first.start + k * step + N, sizeof(xv));
      }
      const realv v = tile[k] = DECODE(X, N, bits);
      most = MAX(v, most);
    }
    if (p.along) most = largest_lane(most);
    real_t mosts[N], sums[N];
    if (p.stage == SOFTMAX_FINISH) {
      NO_UNROLL for (int i = 0; i < N; ++i) {
        const Measure whole = measures[number + MIN(i, count - 1)];
        mosts[i] = whole.most;
        sums[i] = whole.sum;
      }
      most = LOAD(N, mosts);
    }

    const real_t overlap = p.along ? vectors * N - first.length : 0;
    realv sum = 0;
    for (int block = 0; block < vectors; block += CHAIN) {
      realv part = 0;
      NO_UNROLL for (int k = block; k < MIN(block + CHAIN, vectors); ++k) {
        realv term = tile[k] = exp_of_difference(tile[k] - most);
        if (k == vectors - 1) term = lane_numbers < overlap ? 0 : term;
        part += term;
      }
      sum += part;
    }
    if (p.along) sum = sum_of_lanes(sum);
    if (p.stage == SOFTMAX_MEASURE) {
      STORE(N, most, mosts);
      STORE(N, sum, sums);
      NO_UNROLL for (int i = 0; i < count; ++i) measures[number + i] = (Measure){mosts[i], sums[i]};
      continue;
    }

    const realv scale = 1 / (p.stage == SOFTMAX_FINISH ? LOAD(N, sums) : sum);
    for (int k = 0; k < vectors; ++k) {
      const realv v = tile[k] * scale;
      const xv bits = ENCODE(X, N, v != v ? ONE_NAN : v);
      if (direct) {
        STORE(N, bits, y + first.start + MIN(k * step, last));
      } else {
        STORE(N, bits, gathered + k * N);
      }
    }
    NO_UNROLL for (int i = 0; i < count && !direct; ++i) {
      const Piece piece = pieces[i];
      for (int k = 0; k < piece.length; ++k) y[piece.start + k * inner] = gathered[k * N + i];
    }
  }
}
