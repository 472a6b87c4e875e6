// The arithmetic of a convolution, on any number of lanes. Every kernel starts a sum with START,
// adds the taps with MULTIPLY_ADD and ends with FINISH. The kernels of one program keep to one
// order of taps, so all give the same bytes.
//
// Quantized products are summed exactly: as floats while the sum stays under 2^24, which is faster,
// and else as integers (INTEGER_SUMS). The table holds each filter's multiplier, and then each
// filter's zero point.

#include "kernels/common/floats.cl"
#include "kernels/convolution/params.h"

#define QUANTIZED (!IS_FLOAT(X))

#if INTEGER_SUMS
#define SUM int
#define MULTIPLY_ADD(x, w, sum) ((x) * (w) + (sum))
#else
#if KIND(X) == DOUBLE
#define SUM double
#else
#define SUM float
#endif
#define MULTIPLY_ADD(x, w, sum) ADD_PRODUCT(X, x, w, sum)
#endif

#if QUANTIZED
#define BIAS int
#else
#define BIAS STORED(X)
#endif

typedef STORED(X) x_t;
typedef STORED(W) w_t;
typedef BIAS bias_t;
typedef SUM sum_t;
typedef VEC(SUM, 8) sum8;

// The buffers of every convolution kernel.
#define BUFFERS                                                               \
  global const x_t *restrict x, global const w_t *restrict weights,           \
      global const bias_t *restrict bias, global const float *restrict table, \
      global x_t *restrict y
#define PASS_BUFFERS x, weights, bias, table, y

// What a sum needs of its filter, or of n neighbouring filters.
#define DEFINE_FILTERS(n)                                                                       \
  typedef struct {                                                                              \
    VEC(BIAS, n) bias;                                                                          \
    VEC(float, n) multiplier;                                                                   \
    VEC(SUM, n) zero_point;                                                                     \
  } Filters##n;                                                                                 \
  INLINE Filters##n load_filters_##n(global const bias_t* bias, global const float* table,      \
                                     index_t f, const ConvolutionParams* c) {                   \
    Filters##n filters;                                                                         \
    filters.bias = c->has_bias ? LOAD(n, bias + f) : (VEC(BIAS, n))0;                           \
    filters.multiplier = QUANTIZED ? LOAD(n, table + f) : (VEC(float, n))0;                     \
    filters.zero_point =                                                                        \
        QUANTIZED ? CONVERT(SUM, n, LOAD(n, table + (index_t)c->filters + f)) : (VEC(SUM, n))0; \
    return filters;                                                                             \
  }
DEFINE_FILTERS(1)
DEFINE_FILTERS(8)
DEFINE_FILTERS(16)
#define Filtersv PASTE(Filters, LANES)
#define LOAD_FILTERS PASTE(load_filters_, LANES)

// Clamps a float sum before FINISH, and lets NaN through. (A quantized one is clamped by FINISH.)
// Kernels test ACTIVATES once for a whole tile.
#define ACTIVATES(c) (!QUANTIZED && (c)->activates)
#define DEFINE_ACTIVATE(n)                                                     \
  INLINE VEC(SUM, n) activate_##n(VEC(SUM, n) v, const ConvolutionParams* c) { \
    const VEC(SUM, n) least = (sum_t)c->least, most = (sum_t)c->most;          \
    v = v < least ? least : v;                                                 \
    return v > most ? most : v;                                                \
  }
DEFINE_ACTIVATE(8)
DEFINE_ACTIVATE(16)
#if NVIDIA >= 8 && !QUANTIZED && KIND(X) != DOUBLE
INLINE float activate_1(float v, const ConvolutionParams* c) {
  asm("max.NaN.f32 %0, %0, %1; min.NaN.f32 %0, %0, %2;" : "+f"(v) : "f"(c->least), "f"(c->most));
  return v;
}
#else
DEFINE_ACTIVATE(1)
#endif

#if !QUANTIZED
#define X_VALUE(n, bits, c) DECODE(X, n, bits)
#define W_VALUE(n, bits, filters) DECODE(X, n, bits)
#define START(n, filters) (DECODE(X, n, (filters).bias))
#define DEFINE_FINISH(n)                                                                      \
  INLINE VEC(STORED(X), n) finish_##n(VEC(SUM, n) sum, VEC(BIAS, n) bias,                     \
                                      VEC(float, n) multiplier, const ConvolutionParams* c) { \
    return ENCODE(X, n, sum);                                                                 \
  }
#else
#if INTEGER_SUMS
#define X_VALUE(n, bits, c) (CONVERT(int, n, bits) - (int)(c)->x_zero_point)
#define W_VALUE(n, bits, filters) (CONVERT(int, n, bits) - (filters).zero_point)
#define START(n, filters) ((VEC(int, n))0)
// sum + bias may pass 32 bits. Their upper and lower parts add up exactly, and round once.
#define BIASED(n, sum, bias)                                           \
  fma(CONVERT(float, n, (sum >> 8) + (bias >> 8)), (VEC(float, n))256, \
      CONVERT(float, n, (sum & 255) + (bias & 255)))
#else
#define X_VALUE(n, bits, c) SMALL_TO_FLOAT(n, CONVERT(int, n, bits) - (int)(c)->x_zero_point)
#define W_VALUE(n, bits, filters) (SMALL_TO_FLOAT(n, CONVERT(int, n, bits)) - (filters).zero_point)
#define START(n, filters) CONVERT(float, n, (filters).bias)
#define BIASED(n, sum, bias) (sum)
#endif
// One fma rescales and rounds. Far from ROUNDER the bits are no integer, but still in order.
#define DEFINE_FINISH(n)                                                                        \
  INLINE VEC(int, n)                                                                            \
      requantize_##n(VEC(float, n) sum, VEC(float, n) multiplier, const ConvolutionParams* c) { \
    VEC(int, n) steps = AS(int, n, fma(sum, multiplier, (VEC(float, n))ROUNDER));               \
    steps = MAX(steps, (VEC(int, n))as_int(c->least + ROUNDER));                                \
    steps = MIN(steps, (VEC(int, n))as_int(c->most + ROUNDER));                                 \
    return steps + ((int)c->y_zero_point - as_int(ROUNDER));                                    \
  }                                                                                             \
  INLINE VEC(STORED(X), n) finish_##n(VEC(SUM, n) sum, VEC(BIAS, n) bias,                       \
                                      VEC(float, n) multiplier, const ConvolutionParams* c) {   \
    return CONVERT(STORED(X), n, requantize_##n(BIASED(n, sum, bias), multiplier, c));          \
  }
#endif
DEFINE_FINISH(1)
DEFINE_FINISH(8)
DEFINE_FINISH(16)

// `filters` holds n filters, or one that serves all lanes.
#define FINISH(n, sum, filters, c) \
  PASTE(finish_, n)(sum, (VEC(BIAS, n))((filters).bias), (VEC(float, n))((filters).multiplier), c)

// Both in one.
#define ACTIVATE_AND_FINISH(n, sum, filters, c) \
  FINISH(n, ACTIVATES(c) ? PASTE(activate_, n)(sum, c) : (sum), filters, c)

// The stored form of a real zero.
#define X_ZERO(c) ((x_t)(QUANTIZED ? (c)->x_zero_point : 0))
