// Multiplies by multiplier * 2^(shift - 31) in integers, and rounds twice as TFLite does: Jacob et
// al., "Quantization and training of neural networks for efficient integer-arithmetic-only
// inference" (2018), section 2.2.

#include "kernels/ops/integer/dots.cl"

typedef struct {
  intv multiplier, left, right;
  intv half_above, half_below;  // Half a step, which rounds a tie away from zero.
} FixedPoint;

// `shift` is from -31 to 30.
INLINE FixedPoint fixed_point_of(intv multiplier, intv shift) {
  FixedPoint f;
  f.multiplier = multiplier;
  f.left = shift > 0 ? shift : (intv)0;
  f.right = shift < 0 ? -shift : (intv)0;
  f.half_above = shift < 0 ? (intv)1 << (f.right - 1) : (intv)0;
  f.half_below = shift < 0 ? f.half_above - 1 : (intv)0;
  return f;
}

// The products divided by 2^31, to the nearest.
INLINE intv upper_products(intv a, intv b) {
#if CPU  // Its multiplication takes every second lane.
  const long8 x = as_long8(a), y = as_long8(b);
  const intv even = as_int16(((x << 32 >> 32) * (y << 32 >> 32) + 0x40000000L) << 1);
  const intv odd = as_int16(((x >> 32) * (y >> 32) + 0x40000000L) << 1);
  return (intv)(even.s1, odd.s1, even.s3, odd.s3, even.s5, odd.s5, even.s7, odd.s7, even.s9, odd.s9,
                even.sb, odd.sb, even.sd, odd.sd, even.sf, odd.sf);
#else
  return CONVERT(int, LANES,
                 (CONVERT(long, LANES, a) * CONVERT(long, LANES, b) + 0x40000000L) >> 31);
#endif
}

INLINE intv times_fixed_point(intv v, FixedPoint f) {
#if NVIDIA && !CPU
  // One instruction multiplies and adds both halves. A product of 0 rounds alike either way, so the
  // sign of v can choose.
  v <<= f.left;
  int lanes[LANES], multipliers[LANES], halves[LANES];
  STORE(LANES, v, lanes);
  STORE(LANES, f.multiplier, multipliers);
  STORE(LANES, f.half_above, halves);
  UNROLL for (int i = 0; i < LANES; ++i) {
    long product = ((long)halves[i] << 31) + 0x40000000L;
    asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(product) : "r"(lanes[i]), "r"(multipliers[i]));
    lanes[i] = product >> 31;
  }
  return (LOAD(LANES, lanes) + (v >> 31) * (f.half_above - f.half_below)) >> f.right;
#else
  const intv high = upper_products(v << f.left, f.multiplier);
  return (high + (high < 0 ? f.half_below : f.half_above)) >> f.right;
#endif
}

// The bounds count from the zero point.
INLINE VEC(uchar, LANES) bytes_within(intv v, int least, int most, int zero_point) {
  v = v < least ? (intv)least : v;
  return CONVERT(uchar, LANES, AS(uint, LANES, (v > most ? (intv)most : v) + zero_point));
}
