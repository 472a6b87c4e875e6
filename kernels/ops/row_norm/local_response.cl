// Local response normalization. A vector runs along a slab, whichever axis the channels are.

#include "kernels/ops/row_norm/params.h"
#include "kernels/sweep/sweep.cl"

KERNEL local_response(global const x_t* restrict x, global x_t* restrict y, LocalResponseParams p,
                      long first_group) {
  const index_t slab = (index_t)p.sweep.width, end = (index_t)p.end;
  FOR_EACH_STRETCH(s, p.sweep) FOR_EACH_VECTOR(column, s) {
    const index_t base = s.row * slab;
    numberv sum = 0;
    for (index_t tap = -(index_t)p.before; tap <= (index_t)p.after; ++tap) {
      const index_t place = column + tap * (index_t)p.inner;
      if (place <= -LANES || place >= slab) continue;
      const numberv v = load_x(x, base + place, end);
      sum += first_lanes(slab - place) & !first_lanes(MAX(-place, 0)) ? v * v : 0;
    }
    const numberv level = p.bias + (number_t)p.alpha / p.size * sum;
    // Nearly all models have this exponent, and roots are much faster than a power.
    const numberv divisor =
        p.beta == 0.75f ? sqrt(level) * sqrt(sqrt(level)) : pow(level, (numberv)p.beta);
    store_x(load_x(x, base + column, end) / divisor, y + base + column, s.stop - column);
  }
}
