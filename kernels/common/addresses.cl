// Reading and writing the many places of a register tile on a GPU, in few instructions.

#include "kernels/common/floats.cl"

// Left to itself, NVIDIA's compiler spends three slow instructions on each address of a tile, where
// one fast one does.
INLINE global void* moved_by(global const void* from, index_t bytes, index_t times) {
#if NVIDIA && !WIDE
  ulong to;
  asm("mad.wide.s32 %0, %1, %2, %3;" : "=l"(to) : "r"(bytes), "r"(times), "l"((ulong)from));
  return (global void*)to;
#else
  return (global uchar*)from + (long)bytes * times;
#endif
}

// from + count * stride, for elements of the type X.
#define ADVANCE(from, count, stride) ((global STORED(X)*)moved_by(from, (count)*BYTES(X), stride))

#if IS_FLOAT(X) && BYTES(X) <= 4
// Aligned vectors of 2 or 4 elements of X. Unless they are `valid`, they are zeros and nothing is
// read. Those of 16 bits travel as words, since NVIDIA's compiler takes a vector of them apart.
#if BYTES(X) == 2
INLINE float2 floats_of_2(uint word) { return DECODE(X, 2, as_ushort2(word)); }
INLINE float4 floats_of_4(uint2 words) {
  return (float4)(floats_of_2(words.x), floats_of_2(words.y));
}
INLINE uint words_of_2(float2 v) { return as_uint(ENCODE(X, 2, v)); }
INLINE uint2 words_of_4(float4 v) { return (uint2)(words_of_2(v.lo), words_of_2(v.hi)); }
typedef uint words_2;
typedef uint2 words_4;
#else
#define floats_of_2(words) (words)
#define floats_of_4(words) (words)
#define words_of_2(v) (v)
#define words_of_4(v) (v)
typedef float2 words_2;
typedef float4 words_4;
#endif
#define READ_FLOATS(n, from, valid) \
  PASTE(floats_of_, n)((valid) ? *(global const PASTE(words_, n)*)(from) : (PASTE(words_, n))0)
#define WRITE_FLOATS(n, v, to) (*(global PASTE(words_, n)*)(to) = PASTE(words_of_, n)(v))
#endif
