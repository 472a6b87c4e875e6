// What every kernel starts from: indices, division and vector names.

#include "kernels/common/params.h"

// A fused and a separate multiply-add round differently, so only an explicit fma() may fuse.
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)

#ifdef FEW_REGISTERS  // NVIDIA's compiler ignores the limit if it knows the group's size.
#define KERNEL kernel void
#else
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#endif

// Tile sizes are passed as arguments and must become constants, so that arrays stay in registers.
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

#if WIDE
typedef long index_t;
typedef ulong uindex_t;
#else
typedef int index_t;
typedef uint uindex_t;
#endif

// Every kernel's last argument is `first_group`.
#if NVIDIA
#define GROUP_ID ((index_t)first_group + (index_t)get_group_id(0))
#else  // The groups lie along either axis: see runtime/queue.cc.
#define GROUP_ID ((index_t)first_group + (index_t)(get_group_id(0) + get_group_id(2)))
#endif
// The remainder tells the compiler its range, which makes divisions of it cheap.
#define LOCAL_ID ((int)((uint)get_local_id(0) % GROUP_SIZE))
#define ITEM_ID (GROUP_ID * GROUP_SIZE + LOCAL_ID)

INLINE index_t quotient(index_t n, Divisor d) {
#if WIDE
  if (n >> 31) return n / d.value;
  return ((n * d.multiplier >> 32) + n) >> d.shift;
#else
  return (mul_hi((uint)n, d.multiplier) + (uint)n) >> d.shift;
#endif
}

// Takes the innermost coordinate off a flat index: returns *n % d, and leaves *n / d.
INLINE index_t peel(index_t* n, Divisor d) {
  const index_t whole = *n;
  *n = quotient(whole, d);
  return whole - *n * (index_t)d.value;
}

INLINE bool inside(index_t i, index_t length) { return (uindex_t)i < (uindex_t)length; }

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

// VEC(float, 4) is float4 and VEC(float, 1) is float, so that code can be written for any width.
#define WIDTH_1
#define WIDTH_2 2
#define WIDTH_4 4
#define WIDTH_8 8
#define WIDTH_16 16
#define VEC(type, n) PASTE(type, PASTE(WIDTH_, n))
#define CONVERT(type, n, v) PASTE(convert_, VEC(type, n))(v)
#define AS(type, n, v) PASTE(as_, VEC(type, n))(v)

// Loads and stores of n lanes that need only the alignment of one.
#define vload1(offset, p) ((p)[offset])
#define vstore1(v, offset, p) ((p)[offset] = (v))
#define LOAD_N(n, p) vload##n(0, p)
#define STORE_N(n, v, p) vstore##n(v, 0, p)
#define LOAD(n, p) LOAD_N(n, p)
#define STORE(n, v, p) STORE_N(n, v, p)

// The same on global memory that is aligned to the whole vector, which a GPU moves in one access.
#define LOAD_ALIGNED(type, n, p) (*(global const VEC(type, n)*)(p))
#define STORE_ALIGNED(type, n, v, p) (*(global VEC(type, n)*)(p) = (v))

#include "kernels/common/unaligned.cl"
