// What is sorted: an element's key, and its index, which breaks ties. The least entry comes first.

#include "kernels/ops/order/keys.cl"
#include "kernels/ops/order/params.h"

typedef ulong2 entry_t;

INLINE bits_t sort_key(bits_t bits, bool largest) { return largest ? ~key_of(bits) : key_of(bits); }

INLINE bool precedes(entry_t a, entry_t b) { return a.x < b.x || (a.x == b.x && a.y < b.y); }
