// On a GPU: 16 bytes from any element of x on, as aligned words. That takes far fewer accesses than
// narrow elements do, and may touch the three bytes before them and the four after.

#include "kernels/common/types.cl"

INLINE uint4 load_shifted(global const STORED(X) * x, index_t index) {
#if BYTES(X) >= 4
  return vload4(0, (global const uint*)(x + index));
#else
  const int per_word = 4 / BYTES(X);
  global const uint* const words = (global const uint*)x + (uindex_t)index / per_word;
  const uint shift = (uint)index % per_word * 8 * BYTES(X);
  const uint4 low = vload4(0, words);
  const uint4 high = (uint4)(low.yzw, words[4]);
  return convert_uint4(upsample(high, low) >> shift);
#endif
}
