// NVIDIA's matrix units, for an X of 16-bit floats or of bytes. Every kernel that uses them has a
// portable twin.
//
// The 32 items of a warp hold a matrix between them, in 8x8 parts. Item i has two neighbouring
// elements of each part, in one word: those of row i / 4, from column i % 4 * 2 on.

#include "kernels/common/floats.cl"

#if MATRIX_UNITS
#define WARP 32

// Four parts. Each item gives the address of one row: items 0 to 7 those of the first part.
#define DEFINE_LOAD(name, option)                                                          \
  INLINE uint4 name(local const void* row) {                                               \
    uint4 v;                                                                               \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" option ".shared.b16 {%0,%1,%2,%3}, [%4];" \
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)                              \
                 : "r"((uint)(size_t)row)                                                  \
                 : "memory");                                                              \
    return v;                                                                              \
  }
DEFINE_LOAD(load_parts, "")
DEFINE_LOAD(load_transposed_parts, ".trans")

// The value of the item whose number differs in its lowest bit. All of a warp call it together.
INLINE float of_neighbour(float v) {
  asm volatile("shfl.sync.bfly.b32 %0, %0, 1, 31, -1;" : "+f"(v));
  return v;
}

#if BYTES(X) == 1
// sums + a b, where a is 16x32 of u8 and b is 32x8 of s8. A word has four neighbouring terms.
INLINE int4 add_byte_matrix_product(uint4 a, uint2 b, int4 sums) {
  asm volatile(
      "mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32 "
      "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+r"(sums.x), "+r"(sums.y), "+r"(sums.z), "+r"(sums.w)
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
  return sums;
}
#endif

#if KIND(X) == BFLOAT
#define MATRIX_TYPES "bf16.bf16"
#else
#define MATRIX_TYPES "f16.f16"
#endif

// sums + a b, where a is 16x16 and b is 16x8. The parts of a and of the sums go down first. b is
// held transposed.
INLINE float4 add_matrix_product(uint4 a, uint2 b, float4 sums) {
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." MATRIX_TYPES
               ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
               : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)
               : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
  return sums;
}
#endif
