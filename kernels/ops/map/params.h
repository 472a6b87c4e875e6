// The arguments of the map kernel. They hold the whole expression, within OpenCL's least limit of
// 1024 bytes.
#pragma once

#include "kernels/common/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

#define MAP_OPERANDS 4
#define MAP_STEPS 16
#define MAP_AXES 20  // Of all operands together.

// An item computes so many elements.
#define MAP_CPU_BLOCK 256
#define MAP_GPU_BLOCK 4
#define MAP_CHAIN_BLOCKS 2

// In a chain, an argument below MAP_OPERANDS is that operand.
#define MAP_PREVIOUS 4      // The result of the step before.
#define MAP_FIRST_NUMBER 5  // From here on, the entries of `numbers`.

// The steps besides the functions of functions.h.
#define MAP_READ 253    // Operand a.
#define MAP_NUMBER 254  // Its own entry of `numbers`.
#define MAP_NARROW 255  // Step a, as the element type b would hold it.

// As in DType.
#define MAP_BOOL 0
#define MAP_U8 1
#define MAP_S8 2
#define MAP_U16 3
#define MAP_S16 4
#define MAP_U32 5
#define MAP_S32 6
#define MAP_U64 7
#define MAP_S64 8
#define MAP_F16 9
#define MAP_BF16 10
#define MAP_F32 11
#define MAP_F64 12

PARAMS(ExpressionAxis) {
  Divisor length;
  int64_t stride;
};

PARAMS(ExpressionTensor) {
  int64_t offset;
  uint32_t type;
  uint32_t size;  // Of an element.
  // Its part of `axes`, innermost first.
  uint32_t first_axis;
  uint32_t last_axis;
};

PARAMS(ExpressionParams) {
  int64_t elements;
  int64_t step_count;
  uint32_t steps[MAP_STEPS];  // From the lowest byte: what to do, and the earlier steps a, b and c.
  uint64_t numbers[MAP_STEPS];  // The bits of the type that it computes in.
  ExpressionTensor operands[MAP_OPERANDS];
  ExpressionTensor y;
  ExpressionAxis axes[MAP_AXES];
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
