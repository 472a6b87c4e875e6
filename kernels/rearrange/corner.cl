// Where a tile lies.

#include "kernels/common/types.cl"
#include "kernels/rearrange/params.h"

typedef STORED(X) x_t;

// It writes its runs from `first_run` on, and each from `first_element` on.
typedef struct {
  index_t x, y;
  int first_run, first_element;
} Corner;

INLINE Corner corner_of(index_t tile, const RearrangeParams* p) {
  Corner corner = {0, 0, 0, 0};
#if !CPU
  UNROLL
#endif
  for (int a = 0; a < REARRANGE_AXES; ++a) {
    if (a >= (int)p->rank) break;
    const TiledAxis* const axis = &p->axes[a];
    const index_t next = peel(&tile, axis->tiles) * (index_t)axis->extent;
    const index_t start = MIN(next, (index_t)axis->last_start);
    corner.x += start * (index_t)axis->x_stride;
    corner.y += start * (index_t)axis->y_stride;
    corner.first_run += (int)(next - start) * axis->runs_per_step;
    corner.first_element += (int)(next - start) * axis->elements_per_step;
  }
  return corner;
}
