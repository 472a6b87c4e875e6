// How a CPU copies a run of bytes at any alignment. A short run is one move or two that overlap,
// so a pixel of three channels needs no loop.

#include "kernels/common/base.cl"

#define DEFINE_PACKED(type)                \
  typedef struct __attribute__((packed)) { \
    type bits;                             \
  } packed_##type;

DEFINE_PACKED(ushort)
DEFINE_PACKED(uint)
DEFINE_PACKED(ulong)

#define MOVE_PACKED(type, from, to) \
  (((global packed_##type*)(to))->bits = ((global const packed_##type*)(from))->bits)

INLINE void move_bytes(const int width, global const uchar* from, global uchar* to) {
  if (width == 1) *to = *from;
  if (width == 2) MOVE_PACKED(ushort, from, to);
  if (width == 4) MOVE_PACKED(uint, from, to);
  if (width == 8) MOVE_PACKED(ulong, from, to);
  if (width >= 16) vstore16(vload16(0, from), 0, to);
  if (width == 32) vstore16(vload16(1, from), 1, to);
}

// `width` is the one that WITH_WIDTH gives for `bytes`.
INLINE void move_run(const int width, global const uchar* from, global uchar* to, index_t bytes) {
  const index_t last = bytes - width;
  if (width == 32) {
    for (index_t i = 0; i < last; i += width) move_bytes(width, from + i, to + i);
  } else if (width > 1 && last > 0) {
    move_bytes(width, from, to);
  }
  move_bytes(width, from + last, to + last);
}

// Expands the macro `call` with a constant width, so that the choice is made outside its loops.
#define WITH_WIDTH(bytes, call) \
  if ((bytes) >= 32) {          \
    call(32);                   \
  } else if ((bytes) >= 16) {   \
    call(16);                   \
  } else if ((bytes) >= 8) {    \
    call(8);                    \
  } else if ((bytes) >= 4) {    \
    call(4);                    \
  } else if ((bytes) >= 2) {    \
    call(2);                    \
  } else {                      \
    call(1);                    \
  }
