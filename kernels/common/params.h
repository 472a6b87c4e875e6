// The base of each operator's params.h. Those files are compiled both as C++ and as OpenCL C, so
// that host and kernel agree on the layout of a kernel's arguments. Every field takes 8 bytes, or
// comes in a pair of 4, so neither compiler pads.
#pragma once

#ifdef __OPENCL_VERSION__
typedef long int64_t;
typedef ulong uint64_t;
typedef uint uint32_t;
#define PARAMS(name)        \
  typedef struct name name; \
  struct name
#else
#include <cstdint>
#define PARAMS(name) struct name  // NOLINT(bugprone-macro-parentheses)
namespace opserve {
#endif

// A positive number that kernels divide by with a multiplication: for n < 2^31,
// n / value == (mul_hi(n, multiplier) + n) >> shift.
PARAMS(Divisor) {
  int64_t value;
  uint32_t multiplier;
  uint32_t shift;
};

// In bytes of x: group g asks the cache for `share` from `distance + g * share` on, up to `end`.
#define LOOKAHEAD_FRACTION_BITS 16
PARAMS(Lookahead) {
  int64_t share;  // In fixed point.
  int64_t distance;
  int64_t end;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
