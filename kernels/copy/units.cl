// How a GPU copies: in aligned units of 1 to 16 bytes. The size is an argument, on which all items
// branch alike, so one program serves every type and alignment.

#include "kernels/common/base.cl"

// Expands the macro `call` with the type that has `bytes`.
#define WITH_UNIT(bytes, call) \
  if ((bytes) == 16) {         \
    call(uint4);               \
  } else if ((bytes) == 8) {   \
    call(uint2);               \
  } else if ((bytes) == 4) {   \
    call(uint);                \
  } else if ((bytes) == 2) {   \
    call(ushort);              \
  } else {                     \
    call(uchar);               \
  }
