// Which kernel takes a pass of a reduction, and how its items share the work. The order of a sum
// follows from one job's shape alone, so a batch changes no byte.
#pragma once

#include <cstdint>

namespace opserve {

// One job's share of a pass: [slabs, length, inner], summed over `length`.
struct ReducePass {
  int64_t slabs = 1;
  int64_t length = 1;
  int64_t inner = 1;
  bool first = true;  // It reads x, not the sums of an earlier pass.
};

// How a kernel goes about a pass.
struct ReduceMethod {
  const char* kernel;
  int64_t splits = 1;
  int64_t segment = 0;
  int team_log2 = 0;
  int64_t per_item = 1;
  int64_t items = 0;  // For the whole batch.
};

// `slabs` counts those of the whole batch. An element has `size` bytes, and a vector so many
// `lanes`.
ReduceMethod GpuMethod(const ReducePass& pass, int64_t slabs, int size, int lanes, int group);
ReduceMethod CpuMethod(const ReducePass& pass, int64_t slabs, int lanes);

}  // namespace opserve
