// The elements that one item holds, and their conversion from and to any element type.
// T is the type that the program computes in: f32, f64, s64 or u64.

#include "kernels/common/floats.cl"
#include "kernels/ops/map/params.h"

#if CPU
#define BLOCK MAP_CPU_BLOCK
#define LANES 16
#else
#define BLOCK MAP_GPU_BLOCK
#define LANES MAP_GPU_BLOCK
#endif

typedef STORED(T) number;
typedef VEC(STORED(T), LANES) numbers;

typedef union {
  numbers lanes[BLOCK / LANES];
  number each[BLOCK];
} Block;

// Elements as they are stored.
typedef union {
  VEC(uchar, LANES) of_uchar[BLOCK / LANES];
  VEC(char, LANES) of_char[BLOCK / LANES];
  VEC(ushort, LANES) of_ushort[BLOCK / LANES];
  VEC(short, LANES) of_short[BLOCK / LANES];
  VEC(uint, LANES) of_uint[BLOCK / LANES];
  VEC(int, LANES) of_int[BLOCK / LANES];
  VEC(ulong, LANES) of_ulong[BLOCK / LANES];
  VEC(long, LANES) of_long[BLOCK / LANES];
  VEC(float, LANES) of_float[BLOCK / LANES];
  numbers of_number[BLOCK / LANES];
  uchar each_uchar[BLOCK];
  ushort each_ushort[BLOCK];
  uint each_uint[BLOCK];
  ulong each_ulong[BLOCK];
} RawBlock;

#define FOR_VECTORS(v) NO_UNROLL for (int v = 0; v < (CPU ? vectors : 1); ++v)
#define TRUTH(condition) ((condition) ? (numbers)1 : (numbers)0)

#define DECODE_CASE(type, value)                                    \
  case type:                                                        \
    FOR_VECTORS(v) to->lanes[v] = CONVERT(STORED(T), LANES, value); \
    break;

INLINE void decode_block(const RawBlock* raw, uint type, int vectors, Block* to) {
  switch (type) {
    case MAP_BOOL:
      FOR_VECTORS(v) to->lanes[v] = TRUTH(CONVERT(STORED(T), LANES, raw->of_uchar[v]) != 0);
      break;
      DECODE_CASE(MAP_U8, raw->of_uchar[v])
      DECODE_CASE(MAP_S8, raw->of_char[v])
      DECODE_CASE(MAP_U16, raw->of_ushort[v])
      DECODE_CASE(MAP_S16, raw->of_short[v])
      DECODE_CASE(MAP_U32, raw->of_uint[v])
      DECODE_CASE(MAP_S32, raw->of_int[v])
      DECODE_CASE(MAP_U64, raw->of_ulong[v])
      DECODE_CASE(MAP_S64, raw->of_long[v])
#if IS_FLOAT(T)
      DECODE_CASE(MAP_F16, DECODE(f16, LANES, raw->of_ushort[v]))
      DECODE_CASE(MAP_BF16, DECODE(bf16, LANES, raw->of_ushort[v]))
      DECODE_CASE(MAP_F32, raw->of_float[v])
#endif
    default:
      FOR_VECTORS(v) to->lanes[v] = raw->of_number[v];
  }
}

// The bits of an integer. A float is cut towards zero, and gives 0 if 64 bits cannot hold it.
INLINE ulong integer_bits(number x) {
#if IS_FLOAT(T)
  if (x >= 0x1p63f) return x < 0x1p64f ? (ulong)x : 0;
  return x >= -0x1p63f ? (long)x : 0;
#else
  return x;
#endif
}

#define ENCODE_INTEGERS(type)                                               \
  NO_UNROLL for (int i = 0; i < vectors * LANES; ++i) raw->each_##type[i] = \
      integer_bits(from->each[i]);                                          \
  break;

INLINE void encode_block(const Block* from, uint type, int vectors, RawBlock* raw) {
  switch (type) {
    case MAP_BOOL:
      FOR_VECTORS(v) raw->of_char[v] = -CONVERT(char, LANES, from->lanes[v] != 0);
      break;
    case MAP_U8:
    case MAP_S8:
#if KIND(T) == SINGLE
      // From 2^31 on, a float is a multiple of 256.
      FOR_VECTORS(v) {
        const numbers small = fabs(from->lanes[v]) < 0x1p31f ? from->lanes[v] : (numbers)0;
        raw->of_uchar[v] = CONVERT(uchar, LANES, AS(uint, LANES, CONVERT(int, LANES, small)));
      }
      break;
#else
      ENCODE_INTEGERS(uchar)
#endif
    case MAP_U16:
    case MAP_S16:
      ENCODE_INTEGERS(ushort)
    case MAP_U32:
    case MAP_S32:
      ENCODE_INTEGERS(uint)
#if IS_FLOAT(T)
    case MAP_U64:
    case MAP_S64:
      ENCODE_INTEGERS(ulong)
    case MAP_F16:
      FOR_VECTORS(v) raw->of_ushort[v] = ENCODE(f16, LANES, CONVERT(float, LANES, from->lanes[v]));
      break;
    case MAP_BF16:
      FOR_VECTORS(v) raw->of_ushort[v] = ENCODE(bf16, LANES, CONVERT(float, LANES, from->lanes[v]));
      break;
    case MAP_F32:
      FOR_VECTORS(v) raw->of_float[v] = CONVERT(float, LANES, from->lanes[v]);
      break;
#endif
    default:
      FOR_VECTORS(v) raw->of_number[v] = from->lanes[v];
  }
}
