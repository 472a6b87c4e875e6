// With EPILOGUE, a product takes one more buffer, `other`, and stores activation(y + other) or
// activation(y * other).

#include "kernels/convolution/arithmetic.cl"
#include "kernels/convolution/product_params.h"

#if EPILOGUE
#define PRODUCT_BUFFERS BUFFERS, global const x_t* restrict other
#define PASS_PRODUCT_BUFFERS PASS_BUFFERS, other

// From stored bits to stored bits, as the separate step. It must not use activate_1, which on
// NVIDIA changes the sign of a zero and the bits of a NaN. Of two NaNs it keeps that of y, as
// the step keeps its first, however the compiler orders the operands.
#define DEFINE_EPILOGUE(n)                                                                  \
  INLINE VEC(STORED(X), n)                                                                  \
      epilogue_##n(VEC(STORED(X), n) y, VEC(STORED(X), n) other, const EpilogueParams* e) { \
    const VEC(SUM, n) a = DECODE(X, n, y), given = DECODE(X, n, other);                     \
    const VEC(SUM, n) b = a != a ? a : given;                                               \
    const VEC(SUM, n) least = (sum_t)e->least, most = (sum_t)e->most;                       \
    VEC(SUM, n) v = e->multiplies ? a * b : a + b;                                          \
    v = v < least ? least : v;                                                              \
    v = v > most ? most : v;                                                                \
    return ENCODE(X, n, v);                                                                 \
  }
DEFINE_EPILOGUE(1)
DEFINE_EPILOGUE(8)
DEFINE_EPILOGUE(16)
#else
#define PRODUCT_BUFFERS BUFFERS
#define PASS_PRODUCT_BUFFERS PASS_BUFFERS
#endif
