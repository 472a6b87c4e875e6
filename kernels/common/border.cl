// Where an index beyond the ends of an axis reads from. MODE is a PadMode.

#include "kernels/common/base.cl"

#define CONSTANT 0
#define REFLECT 1
#define SYMMETRIC 2
#define EDGE 3
#define WRAP 4

INLINE index_t modulo(index_t i, index_t period) {
  i %= period;
  return i < 0 ? i + period : i;
}

// The index that `i` stands for, if the border is narrower than the axis.
INLINE index_t fold_once(int mode, index_t i, index_t length) {
  if (mode == EDGE) return MIN(MAX(i, 0), length - 1);
  if (mode == WRAP) return i < 0 ? i + length : i >= length ? i - length : i;
  const int repeat = mode == SYMMETRIC;  // Whether the mirror repeats the last element.
  return i < 0 ? -i - repeat : i >= length ? 2 * (length - 1) + repeat - i : i;
}

// The same for a border of any width. Not for CONSTANT.
INLINE index_t fold(int mode, index_t i, index_t length) {
  const index_t once = fold_once(mode, i, length);
  if (mode == EDGE || inside(once, length)) return once;
  if (length == 1) return 0;
  const index_t period = mode == WRAP ? length : mode == REFLECT ? 2 * (length - 1) : 2 * length;
  return fold_once(mode, modulo(i, period), length);
}
