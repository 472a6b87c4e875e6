// Plans for kernels that have one source for both shapes. An item takes one element or one short
// vector of the output on a GPU, and a long run of wide vectors on a CPU.
#pragma once

#include "kernels/common/planning.h"
#include "kernels/op.h"
#include "kernels/sweep/params.h"

namespace opserve {

// Each vector takes about so many `loads`.
inline Sweep SweepOf(int64_t rows, int64_t width, double loads, const DeviceTraits& device,
                     int gpu_lanes = 1) {
  const int64_t across = CeilDiv(width, IsCpu(device) ? SWEEP_CPU_LANES : gpu_lanes);
  const int64_t per_item = IsCpu(device) ? 1 + static_cast<int64_t>(4096 / (loads + 1)) : 1;
  return {width, DivisorOf(across), rows * across, per_item};
}

inline int64_t ItemsOf(const Sweep& sweep) { return CeilDiv(sweep.vectors, sweep.per_item); }

// In the buffer of an operand, for the whole batch.
inline int64_t BufferElements(const Invocation& call, size_t operand) {
  if (!call.operands[operand]) return 0;
  return call.operands[operand]->elements() * (call.per_job[operand] ? call.jobs : 1);
}

// The float type that is used to compute with a float type.
inline DType RealTypeOf(DType type) { return type == DType::kF64 ? type : DType::kF32; }

}  // namespace opserve
