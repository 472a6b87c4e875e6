// Element types. The host names them, as in -DX=f16, and these macros give the facts:
// STORED(X) is the OpenCL type of the bits in memory, and the others can stand in an #if.

#include "kernels/common/base.cl"

// clang-format off
//                 stored  unsigned signed  bytes  kind      least      most
#define TYPE_b8    uchar,  uchar,   char,   1,     BOOLEAN,  0,         1
#define TYPE_u8    uchar,  uchar,   char,   1,     UNSIGNED, 0,         UCHAR_MAX
#define TYPE_s8    char,   uchar,   char,   1,     SIGNED,   CHAR_MIN,  CHAR_MAX
#define TYPE_u16   ushort, ushort,  short,  2,     UNSIGNED, 0,         USHRT_MAX
#define TYPE_s16   short,  ushort,  short,  2,     SIGNED,   SHRT_MIN,  SHRT_MAX
#define TYPE_u32   uint,   uint,    int,    4,     UNSIGNED, 0,         UINT_MAX
#define TYPE_s32   int,    uint,    int,    4,     SIGNED,   INT_MIN,   INT_MAX
#define TYPE_u64   ulong,  ulong,   long,   8,     UNSIGNED, 0,         ULONG_MAX
#define TYPE_s64   long,   ulong,   long,   8,     SIGNED,   LONG_MIN,  LONG_MAX
#define TYPE_f16   ushort, ushort,  short,  2,     HALF,     0,         0
#define TYPE_bf16  ushort, ushort,  short,  2,     BFLOAT,   0,         0
#define TYPE_f32   float,  uint,    int,    4,     SINGLE,   0,         0
#define TYPE_f64   double, ulong,   long,   8,     DOUBLE,   0,         0
// clang-format on

#define BOOLEAN 1
#define UNSIGNED 2
#define SIGNED 3
#define HALF 4
#define BFLOAT 5
#define SINGLE 6
#define DOUBLE 7

#define COLUMN_0(a, b, c, d, e, f, g) a
#define COLUMN_1(a, b, c, d, e, f, g) b
#define COLUMN_2(a, b, c, d, e, f, g) c
#define COLUMN_3(a, b, c, d, e, f, g) d
#define COLUMN_4(a, b, c, d, e, f, g) e
#define COLUMN_5(a, b, c, d, e, f, g) f
#define COLUMN_6(a, b, c, d, e, f, g) g
#define APPLY(column, row) column(row)

#define STORED(t) APPLY(COLUMN_0, PASTE(TYPE_, t))
#define UNSIGNED_OF(t) APPLY(COLUMN_1, PASTE(TYPE_, t))
#define SIGNED_OF(t) APPLY(COLUMN_2, PASTE(TYPE_, t))
#define BYTES(t) APPLY(COLUMN_3, PASTE(TYPE_, t))
#define KIND(t) APPLY(COLUMN_4, PASTE(TYPE_, t))
#define LEAST(t) APPLY(COLUMN_5, PASTE(TYPE_, t))
#define MOST(t) APPLY(COLUMN_6, PASTE(TYPE_, t))
#define IS_FLOAT(t) (KIND(t) >= HALF)
