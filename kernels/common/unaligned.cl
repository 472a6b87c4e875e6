// PoCL's vloadN and vstoreN move their lanes one by one, which can halve the speed of a copy. With
// Clang on a CPU, these take their place: one unaligned access each.

#if CPU && defined(__clang__)
#define OVERLOADED static inline __attribute__((always_inline, overloadable))

#define DEFINE_UNALIGNED_IN(space, type, n)             \
  OVERLOADED type##n load_##n(const space type* from) { \
    return *(const space unaligned_##type##n*)from;     \
  }                                                     \
  OVERLOADED void store_##n(type##n v, space type* to) { *(space unaligned_##type##n*)to = v; }

#define DEFINE_UNALIGNED_LANES(type, n)                                       \
  typedef type##n unaligned_##type##n __attribute__((aligned(1), may_alias)); \
  DEFINE_UNALIGNED_IN(global, type, n)                                        \
  DEFINE_UNALIGNED_IN(private, type, n)

#define DEFINE_UNALIGNED(type) DEFINE_UNALIGNED_LANES(type, 8) DEFINE_UNALIGNED_LANES(type, 16)

DEFINE_UNALIGNED(uchar)
DEFINE_UNALIGNED(char)
DEFINE_UNALIGNED(ushort)
DEFINE_UNALIGNED(short)
DEFINE_UNALIGNED(uint)
DEFINE_UNALIGNED(int)
DEFINE_UNALIGNED(ulong)
DEFINE_UNALIGNED(long)
DEFINE_UNALIGNED(float)
#ifdef cl_khr_fp64
DEFINE_UNALIGNED(double)
#endif

#undef vload8
#undef vload16
#undef vstore8
#undef vstore16
#define vload8(offset, p) load_8((p) + (offset)*8)
#define vload16(offset, p) load_16((p) + (offset)*16)
#define vstore8(v, offset, p) store_8(v, (p) + (offset)*8)
#define vstore16(v, offset, p) store_16(v, (p) + (offset)*16)
#endif

// Asks for `bytes` from `p` on, which need not exist, ahead of their use.
INLINE void fetch_ahead(global const void* p, int bytes) {
#if CPU && defined(__clang__) && defined(__x86_64__)
  UNROLL for (int i = 0; i < bytes; i += 64) __builtin_prefetch((const char*)((size_t)p + i));
#elif NVIDIA && !CPU
  asm volatile("prefetch.global.L2 [%0];" ::"l"((ulong)p));
#endif
}

// The same for one line that is not needed soon, and so stays out of a CPU's nearest cache.
INLINE void fetch_for_later(global const void* p) {
#if CPU && defined(__clang__) && defined(__x86_64__)
  __builtin_prefetch((const char*)(size_t)p, 0, 2);
#endif
}
