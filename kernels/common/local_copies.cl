// Copies of 16 aligned bytes from global to local memory, which overlap with computing.
//
// A kernel starts some copies, computes, ends each one, and closes the set. It may read the bytes
// after await_copies and a barrier. NVIDIA's go past the registers, so several sets can be in
// flight.

#include "kernels/common/base.cl"

#define ASYNC_COPIES (NVIDIA >= 8)

// The four chunks of a line change places, so that those of eight lines lie in different banks.
INLINE int shuffled(int line, int chunk) { return 4 * line + (chunk ^ (line >> 1 & 3)); }

// Unless it is `valid`, the bytes are zeros and nothing is read. Pass the result to end_copy.
INLINE uint4 start_copy(local uint4* to, global const void* from, bool valid) {
#if ASYNC_COPIES
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"((uint)(size_t)to),
               "l"((ulong)from), "r"(valid ? 16 : 0)
               : "memory");
  return 0;
#else
  return valid ? *(global const uint4*)from : (uint4)0;
#endif
}

INLINE void end_copy(local uint4* to, uint4 started) {
  if (!ASYNC_COPIES) *to = started;
}

// `open` is a constant: so many of the newest sets may stay in flight.
#if ASYNC_COPIES
#define close_copies() asm volatile("cp.async.commit_group;" ::: "memory")
#define await_copies(open) asm volatile("cp.async.wait_group %0;" ::"n"(open) : "memory")
#else
#define close_copies()
#define await_copies(open)
#endif

// In a ring of 2, 3, 4 or 8 stages, with a set for each, awaits the stage that is read next.
INLINE void await_oldest(const int stages) {
  if (stages == 2) await_copies(0);
  if (stages == 3) await_copies(1);
  if (stages == 4) await_copies(2);
  if (stages == 8) await_copies(6);
}
