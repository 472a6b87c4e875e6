#pragma once

#include "kernels/common/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

// The scalar expressions of a Map, in `a` and `b`. One program holds them all, and the host names
// one by its place here. Integers arrive unsigned, so that they wrap.
// clang-format off
#define FOR_EACH_EXPRESSION(ROW) \
  ROW(kAdd, a + b)               \
  ROW(kMul, a * b)
// clang-format on

#define EXPRESSION_NAME(name, formula) name,
enum MapExpression { FOR_EACH_EXPRESSION(EXPRESSION_NAME) };

// Elements of y for each item on a CPU.
#define MAP_CPU_SHARE 16384

// Neighbouring axes of y along which an operand either moves, or is broadcast and has stride 0.
PARAMS(MapAxis) {
  Divisor length;
  int64_t stride;
};

// Where an operand holds the element for each index of y. Its axes, innermost first, are `run`,
// `rows`, those in a table, and the outermost, which needs no length. Of two neighbours, one is
// broadcast, so the stride of `run` is 0 or 1.
PARAMS(MapOperand) {
  int64_t dense;  // The index is that of y.
  MapAxis run;
  MapAxis rows;
  int64_t table_axes;
  int64_t outer_stride;
};

PARAMS(MapParams) {
  int64_t count;  // Elements of y, in all jobs.
  int64_t expression;
  MapOperand a;
  MapOperand b;
  // The activation's range for floats.
  float least;
  float most;
  // The same for integers, with their `sign` bit flipped so that they compare as unsigned numbers.
  uint64_t sign;
  uint64_t least_bits;
  uint64_t most_bits;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
