// Loads and stores of vectors that may be short or unaligned. The includer defines LANES.

#include "kernels/common/base.cl"
#include "kernels/common/unaligned.cl"

typedef VEC(float, LANES) floatv;
typedef VEC(uchar, LANES) bytev;

// `count` lanes, from 1 to LANES. With a step of 0, all are the first.
#define DEFINE_LANES(type)                                                               \
  INLINE VEC(type, LANES) load_##type##s(global const type* from, int step, int count) { \
    if (step == 0) return (VEC(type, LANES))(*from);                                     \
    if (count == LANES && CPU) return LOAD(LANES, from);                                 \
    if (count == LANES && (size_t)from % (LANES * sizeof(type)) == 0) {                  \
      return LOAD_ALIGNED(type, LANES, from);                                            \
    }                                                                                    \
    type lanes[LANES];                                                                   \
    if (CPU && count == 8) return EIGHT_LANES(type, from);                               \
    FOR_LANES lanes[i] = from[MIN(i, count - 1)];                                        \
    return LOAD(LANES, lanes);                                                           \
  }                                                                                      \
  INLINE void store_##type##s(VEC(type, LANES) v, global type* to, int count) {          \
    if (count == LANES && CPU) {                                                         \
      STORE(LANES, v, to);                                                               \
    } else if (count == LANES && (size_t)to % sizeof(v) == 0) {                          \
      STORE_ALIGNED(type, LANES, v, to);                                                 \
    } else if (CPU && count == 8) {                                                      \
      STORE(HALF_LANES, v.lo, to);                                                       \
    } else {                                                                             \
      type lanes[LANES];                                                                 \
      STORE(LANES, v, lanes);                                                            \
      FOR_LANES if (i < count) to[i] = lanes[i];                                         \
    }                                                                                    \
  }
#define HALF_OF_4 2
#define HALF_OF_8 4
#define HALF_OF_16 8
#define HALF_LANES PASTE(HALF_OF_, LANES)
#if CPU
#define FOR_LANES NO_UNROLL for (int i = 0; i < LANES; ++i)
#else
#define FOR_LANES UNROLL for (int i = 0; i < LANES; ++i)
#endif
#define EIGHT_LANES(type, from) (VEC(type, LANES))(LOAD(HALF_LANES, from), (VEC(type, HALF_LANES))0)

DEFINE_LANES(uchar)
DEFINE_LANES(short)
DEFINE_LANES(int)
DEFINE_LANES(float)
