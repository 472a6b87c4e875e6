// A FusedActivation, on vectors of LANES floats.

#include "kernels/activation/params.h"
#include "kernels/ops/map/activations.cl"
#include "kernels/ops/map/functions.h"

#define FOR_EACH_ACTIVATION(DO) \
  DO(kClip) DO(kHardSwish) DO(kSigmoid) DO(kSilu) DO(kTanh) DO(kGelu) DO(kGeluTanh)

// The usual case, which is short enough to unroll with the loop that makes the sums.
INLINE bool only_clips(const ActivationParams* a) { return a->function == kClip && !a->rescales; }

INLINE bool has_bounds(const ActivationParams* a) {
  return a->least > -INFINITY || a->most < INFINITY;
}

// As clip_lanes, but for the sign of a zero, in half the instructions.
INLINE floatv clip_sums(floatv v, const ActivationParams* a) {
#if NVIDIA >= 8 && !CPU
  float lanes[LANES];
  STORE(LANES, v, lanes);
  UNROLL for (int i = 0; i < LANES; ++i) {
    asm("max.NaN.f32 %0, %0, %1; min.NaN.f32 %0, %0, %2;"
        : "+f"(lanes[i])
        : "f"(a->least), "f"(a->most));
  }
  return LOAD(LANES, lanes);
#else
  return clip_lanes(v, a->least, a->most);
#endif
}

// `function` is that of `a`. If it is a constant, nothing is left to choose.
INLINE floatv applied(floatv v, const uint function, const ActivationParams* a) {
  if (function == kClip) v = clip_sums(v, a);
  if (function == kHardSwish) v = hard_swish_lanes(v);
  if (function == kSigmoid) v = sigmoid_lanes(v);
  if (function == kSilu) v = silu_lanes(v);
  if (function == kTanh) v = tanh_lanes(v);
  if (function == kGelu) v = gelu_lanes(v);
  if (function == kGeluTanh) v = gelu_tanh_lanes(v);
  return v;
}

// The same, with the scale and the shift.
INLINE floatv activated(floatv v, const uint function, const ActivationParams* a) {
  v = applied(v, function, a);
  return a->rescales ? MAD(v, a->scale, a->shift) : v;
}

// Which NaN arithmetic gives can depend on the tile that a batch puts a row in.
INLINE floatv with_one_nan(floatv v) { return v != v ? (floatv)as_float(0x7fc00000) : v; }

#if CPU
// In place, with a loop for each function. The steps of one vector wait for each other, so it is
// fast only on many, which a core overlaps while nothing in the loop branches.
static __attribute__((noinline)) void activate_vectors(floatv* restrict v, index_t count,
                                                       const ActivationParams* restrict a) {
#define FOR_EACH_OF_THEM NO_UNROLL for (index_t i = 0; i < count; ++i)
#define ACTIVATE_WITH(name) \
  if (a->function == name) FOR_EACH_OF_THEM v[i] = applied(v[i], name, a);
  FOR_EACH_ACTIVATION(ACTIVATE_WITH)
  if (a->rescales) FOR_EACH_OF_THEM v[i] = MAD(v[i], a->scale, a->shift);
}
#else
// In place, on at most 8. It takes four at a time, so that the code stays short.
INLINE void activate_registers(floatv* v, const int count, const ActivationParams* a) {
#define FOR_FIRST(most) UNROLL for (int i = 0; i < most; ++i) if (i < count)
#define ACTIVATE_WITH(name)                     \
  case name:                                    \
    FOR_FIRST(4) v[i] = applied(v[i], name, a); \
    break;
  if (a->function != kClip) {
    NO_UNROLL for (int done = 0; done < count; done += 4) {
      switch (a->function) { FOR_EACH_ACTIVATION(ACTIVATE_WITH) }
      UNROLL for (int i = 0; i < 4; ++i) {
        const floatv first = v[i];
        if (count > 4) v[i] = v[i + 4], v[i + 4] = first;
      }
    }
  } else if (has_bounds(a)) {
    FOR_FIRST(8) v[i] = clip_sums(v[i], a);
  }
  if (a->rescales) FOR_FIRST(8) v[i] = MAD(v[i], a->scale, a->shift);
}
#endif
