// The matrix instructions of NVIDIA's capability 9, in which a group of 128 multiplies matrices
// that lie in local memory, and goes on meanwhile. They give the bytes of those in matrix_units.cl.

#include "kernels/common/matrix_units.cl"

// The compiler would refuse these, so they are comments until runtime/build.cc frees them.
#define ONLY_9 "//sm_90a "

#define PART_ROWS 64

// How a matrix lies in local memory. Its lines have 32, 64 or 128 bytes, and the chunks of 16 bytes
// in a line change places as `swizzled` says. Eight lines follow one another, and then come the
// next eight. `panel_bytes` lead to the next columns of b.
INLINE ulong matrix_at(local const void* start, const int line_bytes, const int panel_bytes) {
  const uint swizzle = line_bytes == 128 ? 1 : line_bytes == 64 ? 2 : 3;
  return as_ulong((uint2)((uint)(size_t)start / 16 + (panel_bytes / 16 << 16),
                          line_bytes / 2 + (swizzle << 30)));
}

// The place of the chunk that would be at `chunk`, from a multiple of 1024 bytes on.
INLINE int swizzled(int chunk, const int line_bytes) {
  return chunk ^ (chunk >> 3 & (line_bytes / 16 - 1));
}

// After the copies to local memory, and before the barrier.
#define show_copies() asm volatile("fence.proxy.async.shared::cta;" ::: "memory")
#define open_products() asm volatile(ONLY_9 "wgmma.fence.sync.aligned;" ::: "memory")
#define close_products() asm volatile(ONLY_9 "wgmma.commit_group.sync.aligned;" ::: "memory")
#define await_products() asm volatile(ONLY_9 "wgmma.wait_group.sync.aligned 0;" ::: "memory")

#define SUMS_4(s) "+f"((s)[0]), "+f"((s)[1]), "+f"((s)[2]), "+f"((s)[3])
#define SUMS_16(s) SUMS_4(s), SUMS_4(s + 4), SUMS_4(s + 8), SUMS_4(s + 12)
#define SUMS_32(s) SUMS_16(s), SUMS_16(s + 16)
#define SUMS_64(s) SUMS_32(s), SUMS_32(s + 32)
#define NAMES_16 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15"
#define NAMES_32 NAMES_16 ",%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define NAMES_48 NAMES_32 ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47"
#define NAMES_64 NAMES_48 ",%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define START_PRODUCT(width, count, matrices)                                              \
  if (columns == width) {                                                                  \
    asm volatile(ONLY_9 "wgmma.mma_async.sync.aligned.m64n" #width "k16.f32." MATRIX_TYPES \
                        " {" NAMES_##count "}, " matrices ", 1, 1, 1, 0, 1;"               \
                 : SUMS_##count(sums)                                                      \
                 : "l"(a), "l"(b));                                                        \
  }

// Adds a b to the sums, where a is 64x16 and b has 32, 64 or 128 columns. A line of a is part of a
// row, and one of b too. Each warp has 16 rows, in the order of add_matrix_product.
INLINE void start_product(float* sums, ulong a, ulong b, const int columns) {
  START_PRODUCT(32, 16, "%16, %17");
  START_PRODUCT(64, 32, "%32, %33");
  START_PRODUCT(128, 64, "%64, %65");
}

// Keeps the compiler from touching a sum before await_products.
INLINE void hold_sum(float* sum) { asm volatile("" : "+f"(*sum)::"memory"); }

#define join_warp() asm volatile("bar.warp.sync -1;" ::: "memory")
