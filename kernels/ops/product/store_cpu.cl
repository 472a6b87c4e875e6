// How the sums of a tile become y on a CPU, if that takes more than can be done in the registers.

#include "kernels/ops/product/rows.cl"

#if defined(__clang__) && defined(__AVX512F__)
#define MASKS 1
#else
#define MASKS 0
#endif

typedef struct {
  global const x_t *bias, *residual;
  global x_t* y;
  const Params* p;
} Store;

// Whether whole vectors of the addends can be loaded, and there is no scale.
INLINE bool adds_vectors(const Params* p) {
  return p->scale == 1 && (!p->has_bias || p->bias_step == 1) &&
         (!p->has_residual || p->residual_step == 1);
}

// The first `count` lanes, from 1 to 15.
INLINE void store_lanes(xv bits, global x_t* to, int count) {
#define STORE_HALF(n, whole, rest)                \
  if (count & n) STORE(n, whole.lo, to), to += n; \
  const VEC(STORED(X), n) rest = count & n ? whole.hi : whole.lo;
  STORE_HALF(8, bits, eight)
  STORE_HALF(4, eight, four)
  STORE_HALF(2, four, two)
  if (count & 1) *to = two.x;
}

#if KIND(X) == SINGLE
// The first `count` lanes, from 1 to 16.
INLINE float16 load_first(global const float* from, int count) {
#if MASKS
  return __builtin_ia32_loadups512_mask((const float*)(size_t)from, (float16)0,
                                        0xffff >> (16 - count));
#elif defined(__clang__) && defined(__AVX2__)
  if (count == 16) return vload16(0, from);
  const float8* const halves = (const float8*)(size_t)from;
  const int8 lanes = (int8)(0, 1, 2, 3, 4, 5, 6, 7);
  return (float16)(as_float8(__builtin_ia32_maskloadps256(halves, lanes < count)),
                   as_float8(__builtin_ia32_maskloadps256(halves + 1, lanes < count - 8)));
#else
  return read_addend(from, 1, count, 0);
#endif
}

INLINE void store_first(float16 v, global float* to, int count) {
#if MASKS
  __builtin_ia32_storeups512_mask((float*)(size_t)to, v, 0xffff >> (16 - count));
#else
  if (count == 16) vstore16(v, 0, to);
  if (count < 16) store_lanes(v, to, count);
#endif
}
#endif

// `sums` has `panels` vectors for each row, and they hold `columns` from `left` on.
static __attribute__((noinline)) void store_tile(const Store* restrict s, sumv* restrict sums,
                                                 const Row* rows, int row_count, index_t left,
                                                 int columns, int panels) {
  const Params* const p = s->p;
  const int whole = MIN(columns / PANEL, panels), rest = whole < panels ? columns % PANEL : 0;
  const int quick = adds_vectors(p) ? whole : 0;
  NO_UNROLL for (int r = 0; r < row_count; ++r) {
    sumv* const v = sums + r * panels;
    NO_UNROLL for (int j = 0; j < quick; ++j) {
      if (p->has_bias) v[j] += VALUE_OF(16, vload16(j, s->bias + rows[r].bias + left));
      if (p->has_residual) v[j] += VALUE_OF(16, vload16(j, s->residual + rows[r].residual + left));
    }
    NO_UNROLL for (int j = quick; j < panels; ++j) {
      v[j] = with_addends(s->bias, s->residual, v[j], rows + r, left + j * PANEL,
                          j < whole ? PANEL : rest, p);
    }
  }
#if SUMS_F32
  activate_vectors(sums, row_count * panels, &p->activation);
#endif
  NO_UNROLL for (int r = 0; r < row_count; ++r) {
    global x_t* const to = s->y + rows[r].y + left;
    NO_UNROLL for (int j = 0; j < whole; ++j) vstore16(bits_of(sums[r * panels + j]), j, to);
    if (rest > 0) store_lanes(bits_of(sums[r * panels + whole]), to + whole * PANEL, rest);
  }
}
